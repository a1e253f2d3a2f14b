import { useSyncExternalStore } from "react";

/** A value that components follow, and that outlives a reload. */
export class Store<T> {
  /** False while the browser has no room for it. */
  isSaved = true;
  private value: T;
  private saving?: number;
  private readonly followers = new Set<() => void>();

  /** `name` has the version of the value's shape. A large value is not saved at every key, but after a delay. */
  constructor(
    private readonly storage: Storage,
    private readonly name: string,
    initial: T,
    private readonly delayMs = 0,
  ) {
    const read = () => (JSON.parse(storage.getItem(name) ?? "null") as T | null) ?? initial;
    this.value = read();
    addEventListener("pagehide", () => this.saving && this.save());
    addEventListener("storage", (event) => {
      if (event.storageArea === storage && event.key === name) this.announce(read());
    });
  }

  readonly get = (): T => this.value;

  readonly follow = (follower: () => void): (() => void) => {
    this.followers.add(follower);
    return () => this.followers.delete(follower);
  };

  set(value: T): void {
    this.announce(value);
    clearTimeout(this.saving);
    if (this.delayMs > 0) this.saving = window.setTimeout(() => this.save(), this.delayMs);
    else this.save();
  }

  private save(): void {
    this.saving = undefined;
    try {
      this.storage.setItem(this.name, JSON.stringify(this.value));
      this.isSaved = true;
    } catch {
      // An older value must not come back in its place.
      this.storage.removeItem(this.name);
      this.isSaved = false;
    }
  }

  private announce(value: T): void {
    this.value = value;
    this.followers.forEach((follower) => follower());
  }
}

export function useStore<T>(store: Store<T>): T {
  return useSyncExternalStore(store.follow, store.get);
}
