// Joins the page's controls to the photos, the stage and the hands.

import { Hands } from "./hands.js";
import { listenToKeys } from "./keys.js";
import { NOTHING } from "./mask.js";
import { $, complain, notify } from "./page.js";
import { Photos } from "./photos.js";
import { ask } from "./server.js";
import { listShots } from "./shots.js";
import { Stage } from "./stage.js";
import { Strip } from "./strip.js";

const ZOOM_STEP = 1.5;

addEventListener("unhandledrejection", (event) => complain(event.reason));
document.documentElement.dataset.theme = localStorage["casi.theme"] ?? "";

const home = await ask("GET", "home");
const stage = new Stage();
const hands = new Hands(stage);
const photos = new Photos({ changed, show, refresh: (work, area) => stage.refresh(work, area) });
const strip = new Strip(
  home.files,
  (file) => opening(() => photos.openFile(file)),
  (work) => opening(() => photos.switchTo(work)),
);
const tools = document.querySelectorAll("[data-tool]");
let openings = Promise.resolve();
let stillOpening = 0;

/** Brings every control in line with the work. */
function changed() {
  const work = photos.current;
  document.title = work ? `${work.state.name} · casi` : "casi";
  document.body.classList.toggle("opening", stillOpening > 0);
  $("stage").ariaBusy = stillOpening > 0 || work?.waiting > 0;
  $("name").textContent = work?.state.name ?? "";
  $("unsaved").hidden = !work?.unsaved;
  strip.update(photos);
  if (!work) return;
  const [painted, edited] = [!work.paint.hole.isEmpty, work.state.done > 0];
  if (!edited) stage.divider = null;
  const enabled = {
    undo: work.canUndo,
    redo: work.canRedo,
    retry: edited,
    compare: edited,
    fill: painted,
    export: painted || edited,
    clear: painted || !work.paint.avoid.isEmpty,
  };
  for (const [id, value] of Object.entries(enabled)) $(id).disabled = !value;
  for (const button of tools) button.ariaPressed = button.id === hands.tool;
  $("compare").ariaPressed = stage.divider !== null;
  $("shots").ariaPressed = !$("library").hidden;
  hands.showCursor();
  stage.redraw();
}

async function show(work) {
  document.body.classList.toggle("empty", !work);
  $("library").hidden ||= !work;
  strip.update(photos);
  const shown = stage.show(work);
  changed();
  $("stage").focus();
  await shown;
  if (!$("library").hidden) listShots(work);
}

/** Openings take turns, so the last one asked for is the one that stays on the stage. */
function opening(job) {
  if (!stillOpening++) notify("");
  changed();
  openings = openings
    .then(job)
    .catch(complain)
    .finally(() => {
      stillOpening--;
      changed();
    });
}

function upload(files) {
  for (const file of files) opening(() => photos.upload(file));
}

function closePhoto() {
  if (!photos.current.unsaved) return opening(() => photos.closeCurrent());
  $("discard").returnValue = "";
  $("discard").showModal();
}

function switchTheme() {
  const { dataset } = document.documentElement;
  const isDark = dataset.theme
    ? dataset.theme === "dark"
    : matchMedia("(prefers-color-scheme: dark)").matches;
  localStorage["casi.theme"] = dataset.theme = isDark ? "light" : "dark";
}

const clicks = {
  open: () => $("photo-file").click(),
  choose: () => $("photo-file").click(),
  example: () => opening(() => photos.openFile(home.example)),
  undo: () => photos.current.undo(),
  redo: () => photos.current.redo(),
  retry: () => photos.current.retry(),
  fill: () => photos.current.fill(),
  save: () => photos.current.save(),
  import: () => $("mask-file").click(),
  export: () => photos.current.exportMask(),
  clear: () => photos.current.setPaint({ hole: NOTHING, avoid: NOTHING }),
  close: closePhoto,
  theme: switchTheme,
  help: () => $("keys").showModal(),
  notice: () => notify(""),
  compare: () => (stage.divider = stage.divider === null ? 0.5 : null),
  shots: () => ($("library").hidden = !$("library").hidden) || listShots(photos.current),
  "zoom-in": () => stage.view.zoomTo(stage.view.scale * ZOOM_STEP),
  "zoom-out": () => stage.view.zoomTo(stage.view.scale / ZOOM_STEP),
  "zoom-level": () => (stage.view.scale === 1 ? stage.view.fit() : stage.view.zoomTo(1)),
};
for (const { id } of tools) {
  clicks[id] = () => {
    hands.tool = id;
    if (id !== "pan") stage.divider = null;
  };
}
for (const [id, action] of Object.entries(clicks)) {
  $(id).addEventListener("click", () => {
    $("menu").togglePopover(false);
    action();
    changed();
  });
}

/** A picker is emptied, so that the same file can be chosen twice. */
function onPicked(id, take) {
  $(id).addEventListener("change", ({ target }) => {
    take([...target.files]);
    target.value = "";
  });
}
onPicked("photo-file", upload);
onPicked("mask-file", ([file]) => file && photos.current.importMask(file));

$("shots").hidden = !home.library;
$("save").textContent = home.downloads ? "Download" : "Save";
$("discard").addEventListener("close", ({ target }) => {
  if (target.returnValue === "discard") opening(() => photos.closeCurrent());
});
addEventListener("paste", (event) => upload([...event.clipboardData.files]));
for (const type of ["dragover", "dragleave", "drop"]) {
  addEventListener(type, (event) => {
    event.preventDefault();
    document.body.classList.toggle("dropping", type === "dragover");
    if (type === "drop") upload([...event.dataTransfer.files]);
  });
}
addEventListener("beforeunload", (event) => {
  if (photos.open.some((work) => work.unsaved)) event.preventDefault();
});
listenToKeys(stage, hands, changed);

opening(async () => {
  await photos.restore();
  const first = home.first ?? home.files[0]?.id;
  if (first && !photos.current) await photos.openFile(first);
});
