// The screen that asks for the token.
import { element } from "../dom.js";
import { access } from "./api.js";
import { field, notice } from "./widgets.js";

/** @param {(token: string) => void} offer */
export function loginScreen(offer) {
  const input = field("Token", "Token", "password");
  const submit = element("button", { class: "control primary" }, "Open");
  const form = element("form", { class: "row" }, input, submit);
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    offer(input.value.replace(/.*#token=/, ""));
  });
  queueMicrotask(() => input.focus());
  return notice(
    "",
    "This dashboard needs its token",
    "Paste the address that 'pmflamegraph serve' printed. If it was started with a token's file, paste what that holds.",
    form,
    !access.wasRefused
      ? ""
      : element(
          "p",
          { class: "bad" },
          "The last token was refused. Each start of the dashboard makes a new one.",
        ),
  );
}
