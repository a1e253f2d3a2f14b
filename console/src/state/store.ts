import { useSyncExternalStore } from "react";

/** A value that components follow. */
export class Store<T> {
  private readonly followers = new Set<() => void>();

  constructor(private value: T) {}

  readonly get = (): T => this.value;

  readonly follow = (follower: () => void): (() => void) => {
    this.followers.add(follower);
    return () => this.followers.delete(follower);
  };

  set(value: T): void {
    this.value = value;
    this.followers.forEach((follower) => follower());
  }
}

/** A small value that all tabs share, and that outlives them. */
export class SharedStore<T> extends Store<T> {
  /** `name` has the version of the value's shape. */
  constructor(
    private readonly name: string,
    initial: T,
  ) {
    const read = () => (JSON.parse(localStorage.getItem(name) ?? "null") as T | null) ?? initial;
    super(read());
    addEventListener("storage", (event) => {
      if (event.storageArea === localStorage && event.key === name) super.set(read());
    });
  }

  set(value: T): void {
    super.set(value);
    localStorage.setItem(this.name, JSON.stringify(value));
  }
}

export function useStore<T>(store: Store<T>): T {
  return useSyncExternalStore(store.follow, store.get);
}
