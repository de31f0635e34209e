// The photos that this browser has open. It remembers their ids, and the server keeps their pixels.

import { ask, call } from "./server.js";
import { Work } from "./work.js";

const PREFIX = "casi.photo.";
const CURRENT = "casi.current";

export class Photos {
  open = [];
  current = null;

  /** The listener is each Work's, and also has `show`. */
  constructor(listener) {
    this.listener = listener;
  }

  /** Takes up the work that a reload or a closed tab left. */
  async restore() {
    for (const key of Object.keys(localStorage).filter((key) => key.startsWith(PREFIX))) {
      try {
        this.#add(await ask("GET", `photos/${key.slice(PREFIX.length)}`), localStorage[key]);
      } catch (error) {
        if (error.status !== 404) throw error;
        localStorage.removeItem(key);
      }
    }
    const last = this.open.find((work) => work.state.id === sessionStorage[CURRENT]);
    await this.switchTo(last ?? this.open[0] ?? null);
  }

  async openFile(file) {
    const known = this.open.find((work) => work.file === file);
    const stillOpen = known && (await call("GET", known.path).catch((error) => error.status !== 404));
    if (known && !stillOpen) this.#forget(known);
    await this.switchTo(stillOpen ? known : this.#add(await ask("POST", `files/${file}/open`), file));
  }

  async upload(file) {
    await this.switchTo(
      this.#add(await ask("POST", "photos", { query: { name: file.name }, body: file }), ""),
    );
  }

  /** A photo of the folder that was only looked at is closed, which frees the server's memory. */
  async switchTo(work) {
    const left = this.current;
    if (work && work === left) return;
    this.current = work;
    sessionStorage[CURRENT] = work?.state.id;
    if (left?.file && left.untouched && this.open.includes(left)) {
      this.#forget(left);
      call("DELETE", left.path).catch(() => {}); // Another tab may have work on it, or have closed it.
    }
    await this.listener.show(work);
  }

  async closeCurrent() {
    await call("DELETE", this.current.path, { query: { discard: true } }).catch((error) => {
      if (error.status !== 404) throw error;
    });
    this.#forget(this.current);
    await this.switchTo(this.open.at(-1) ?? null);
  }

  #add(state, file) {
    localStorage[PREFIX + state.id] = file;
    this.open.push(new Work(state, file, this.listener));
    return this.open.at(-1);
  }

  #forget(work) {
    localStorage.removeItem(PREFIX + work.state.id);
    this.open = this.open.filter((each) => each !== work);
  }
}
