// The row of photos: those of the folder, after any others that are open.

import { $, element, thumbnail } from "./page.js";

const THUMBNAIL_SIDE = 256;

export class Strip {
  #ofFolder = new Map();
  #ofOthers = new Map();
  #shown = null;

  constructor(files, onFile, onWork) {
    this.onWork = onWork;
    for (const { id, name } of files) {
      this.#ofFolder.set(
        id,
        thumbnail(name, `editor/files/${id}/thumbnail`, () => onFile(id)),
      );
      $("strip").append(this.#ofFolder.get(id));
    }
  }

  update({ open, current }) {
    for (const [work, button] of this.#ofOthers) {
      if (!open.includes(work) && this.#ofOthers.delete(work)) button.remove();
    }
    $("strip").hidden = !this.#ofFolder.size && open.length < 2;
    if ($("strip").hidden) return;
    for (const dot of $("strip").querySelectorAll(".dot")) dot.remove();
    for (const work of open) {
      const button = this.#buttonOf(work);
      if (work.unsaved)
        button.append(element("span", { className: "dot", role: "img", ariaLabel: "Unsaved" }));
    }
    const shown = current && this.#buttonOf(current);
    if (shown === this.#shown) return;
    this.#shown?.removeAttribute("aria-pressed");
    shown?.setAttribute("aria-pressed", true);
    shown?.scrollIntoView({ block: "nearest", inline: "nearest" });
    this.#shown = shown;
  }

  #buttonOf(work) {
    if (!this.#ofFolder.has(work.file) && !this.#ofOthers.has(work)) {
      const { name, width, height } = work.state;
      const factor = Math.ceil(Math.max(width, height) / THUMBNAIL_SIDE);
      const query = new URLSearchParams({
        top: 0,
        left: 0,
        bottom: height,
        right: width,
        factor,
        original: true,
      });
      this.#ofOthers.set(
        work,
        thumbnail(name, `editor/${work.path}/view?${query}`, () => this.onWork(work)),
      );
      $("strip").prepend(this.#ofOthers.get(work));
    }
    return this.#ofFolder.get(work.file) ?? this.#ofOthers.get(work);
  }
}
