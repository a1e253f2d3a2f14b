import { Component, type ReactNode } from "react";
import { Trouble } from "../ui/Trouble";

/** Also catches an editor that cannot be loaded, since the server has been upgraded. */
export class Boundary extends Component<{ children: ReactNode }, { error: Error | null }> {
  state = { error: null };

  static getDerivedStateFromError(error: Error): { error: Error } {
    return { error };
  }

  render(): ReactNode {
    return this.state.error ? <Trouble error={this.state.error} /> : this.props.children;
  }
}
