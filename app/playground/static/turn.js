// Draws the steps between a question and its answer.
import { element } from "./dom.js";

const HEADINGS = { model: "Model wrote", salvage: "Leaked call salvaged", tool: "Tool ran", clean: "Cleaned" };
const TAGS = { kept: "span", removed: "del", added: "ins" };

export function drawSteps(steps, answers) {
  const drawn = steps.map((step) => {
    const runs = step.changes ?? (step.text ? [["kept", step.text]] : []);
    if (step.kind === "clean" && !step.text) return drawStep("clean", HEADINGS.clean, `${step.title}: all of it`);
    return drawStep(step.kind, HEADINGS[step.kind], step.title, runs);
  });
  const sent = answers.map((post) =>
    drawStep("sent", "Sent to the chat", post.via === "reply" ? "free reply" : "push", [["kept", post.text]]),
  );
  return [...drawn, ...sent];
}

function drawStep(kind, heading, title, runs) {
  const text = runs?.map(([fate, run]) => element(TAGS[fate], {}, run));
  return element(
    "li",
    { className: kind },
    element("h3", {}, heading, element("small", {}, title)),
    text && element("pre", { lang: "zh-TW" }, ...text, !text.length && element("i", {}, "no text")),
  );
}
