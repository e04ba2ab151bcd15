// The maps' zoom, and the clip that a mark opens.
(() => {
  const ZOOMS = [0.35, 0.5, 0.75, 1, 1.5, 2, 3];
  const dialog = document.getElementById("clip");
  const video = dialog.querySelector("video");

  function zoom(stage, change) {
    const maps = [...stage.querySelectorAll(".map")];
    const middles = maps.map((map) => (map.scrollLeft + map.clientWidth / 2) / map.scrollWidth);
    const level = ZOOMS.indexOf(Number(getComputedStyle(stage).getPropertyValue("--zoom")));
    stage.style.setProperty("--zoom", ZOOMS[level + change] ?? ZOOMS[level]);
    maps.forEach((map, index) => (map.scrollLeft = middles[index] * map.scrollWidth - map.clientWidth / 2));
  }

  function bringIntoView(mark) {
    const map = mark.closest(".map");
    map.scrollLeft += mark.getBoundingClientRect().left - map.getBoundingClientRect().left - map.clientWidth / 2;
  }

  function showClip(stage, number) {
    const spot = stage.querySelector(`.spot[data-spot="${number}"]`);
    stage.querySelectorAll(`.mark[data-spot="${number}"]`).forEach(bringIntoView);
    dialog.querySelector("h4").textContent = spot.title;
    dialog.querySelector(".who").textContent = stage.closest(".subject").querySelector("h3").textContent;
    video.hidden = !spot.dataset.clip;
    dialog.querySelector(".missing").hidden = !video.hidden;
    if (spot.dataset.clip) video.src = spot.dataset.clip;
    dialog.showModal();
  }

  document.addEventListener("click", ({ target }) => {
    const { dataset } = target.closest("button") ?? { dataset: {} };
    if (dataset.zoom) zoom(target.closest(".stage"), Number(dataset.zoom));
    if (dataset.spot) showClip(target.closest(".stage"), dataset.spot);
    if (target.matches("#summary a")) document.querySelector(target.hash).open = true;
    if (target === dialog) dialog.close();
  });
  dialog.addEventListener("close", () => video.pause());

  // Each map opens on its commonest failure. A closed section has no layout, so it is done again on opening.
  for (const subject of document.querySelectorAll(".subject")) {
    const center = () => subject.querySelectorAll('.mark[data-spot="0"]').forEach(bringIntoView);
    center();
    subject.addEventListener("toggle", center);
  }

  let closed = [];
  addEventListener("beforeprint", () => {
    closed = [...document.querySelectorAll("details:not([open])")];
    closed.forEach((details) => (details.open = true));
  });
  addEventListener("afterprint", () => closed.forEach((details) => (details.open = false)));
})();
