// The library's nearest photos, from which the user picks the shots to fill from.

import { $, element, thumbnail } from "./page.js";
import { ask } from "./server.js";

let latest;

export async function listShots(work) {
  latest = work;
  $("nearest").replaceChildren("Looking…");
  const nearest = await ask("GET", `${work.path}/nearest`);
  if (latest !== work) return;
  const buttons = nearest.map(({ id, name, sameScene }) => {
    const button = thumbnail(name, `editor/files/${id}/thumbnail`, () => {
      work.toggleSource(id);
      button.ariaPressed = work.sources.has(id);
    });
    button.ariaPressed = work.sources.has(id);
    if (sameScene) button.append(element("span", { className: "badge" }, "Looks alike"));
    return button;
  });
  $("nearest").replaceChildren(...(buttons.length ? buttons : ["No other photos."]));
  // A pick that is no longer listed could never be taken back.
  for (const id of [...work.sources]) if (!nearest.some((shot) => shot.id === id)) work.toggleSource(id);
}
