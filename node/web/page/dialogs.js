import { $, draw, h } from "./dom.js";

// ask resolves to the key of the choice that was made, or to "" for none. Enter alone chooses none.
export function ask(question, detail, choices) {
  const dialog = $("question");
  draw(dialog, h("h2", { id: "asked" }, question), h("p", null, detail), h("div.choices", null,
    h("button", { "data-do": "close", autofocus: true }, "Back"),
    Object.entries(choices).map(([key, label]) => h("button.primary", { "data-do": "close", "data-with": key }, label))));
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => dialog.addEventListener("close", () => resolve(dialog.returnValue), { once: true }));
}

let fading;

export function tell(text, failed = false) {
  draw($("toast"), h("span", { class: failed && "failed" }, text));
  clearTimeout(fading);
  fading = setTimeout(() => draw($("toast")), failed ? 12000 : 5000);
}
