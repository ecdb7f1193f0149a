#pragma once

#include <string_view>

/// What is the same in every drift page.
namespace brine::changes {

inline constexpr std::string_view page_style = R"css(
:root { color-scheme: light dark; --ink: #1f2937; --soft: #596474; --page: #fff; --panel: #f6f8fa; --rule: #d5dae1;
        --added: #dafbe1; --removed: #ffebe9; --converged: #7cc79a; --drifted: #e69f00; --failed: #c62828;
        --silent: #6b7686; --link: #0b5cad }
@media (prefers-color-scheme: dark) {
  :root { --ink: #e5e7eb; --soft: #9ca3af; --page: #0d1117; --panel: #161b22; --rule: #30363d; --added: #12361f;
          --removed: #45191c; --converged: #2b6a45; --failed: #f87171; --silent: #9ca3af; --link: #79b8ff }
}
[hidden] { display: none !important }
body { max-width: 64rem; margin: 1.5rem auto; padding: 0 1rem; font: 15px/1.5 system-ui, sans-serif;
       color: var(--ink); background: var(--page); overflow-wrap: anywhere }
h1 { font-size: 1.5rem; margin: 0 }
h2 { font-size: 1.1rem; margin: 1.25rem 0 .25rem }
p { margin: .25rem 0; color: var(--soft) }
button, input { font: inherit; color: inherit }

/* The verdicts differ in shape as well as in colour. */
.mark { display: inline-block; box-sizing: border-box; width: 12px; height: 12px; padding: 0; border: 0;
        border-radius: 2px; flex: none }
.mark.converged { background: var(--converged) }
.mark.drifted { background: var(--drifted); border-radius: 50% }
.mark.failed { background: var(--failed); transform: rotate(45deg) scale(.85) }
.mark.silent { background: none; border: 2px solid var(--silent) }

#filters { display: flex; flex-wrap: wrap; gap: .5rem 1rem; align-items: center; margin: .75rem 0 }
#filters label { display: flex; gap: .35rem; align-items: center; white-space: nowrap; cursor: pointer }
#filters input[type=search] { flex: 1 1 8rem; min-width: 0; padding: .2rem .5rem; background: var(--page);
                              border: 1px solid var(--rule); border-radius: 6px }
#fleet { display: flex; flex-wrap: wrap; gap: 3px; padding: .6rem; background: var(--panel); border-radius: 6px }
#fleet .mark { cursor: pointer }
#fleet .mark:hover { outline: 2px solid var(--ink) }
#fleet .out, #fleet.pointing .mark:not(.pointed) { opacity: .15 }
#fleet.few { gap: .5rem 1.25rem }
#fleet.few label { display: flex; gap: .4rem; align-items: center; cursor: pointer }

details { margin: .5rem 0; border: 1px solid var(--rule); border-radius: 6px; overflow: hidden }
summary { padding: .35rem .75rem; background: var(--panel); cursor: pointer }
summary span { color: var(--soft) }
summary .count { float: right; margin-left: 1rem }
summary em { padding: 0 .5rem; border: 1px solid var(--drifted); border-radius: 1rem; font-style: normal; font-size: .85em }
details .variant + .variant { border-top: 1px solid var(--rule) }
.variant p { margin: .3rem .75rem }
.variant b { color: var(--ink) }
.more { margin: .3rem .75rem }
.more, .variant button { padding: 0; border: 0; background: none; color: var(--link); cursor: pointer }
pre { margin: 0 0 .4rem; max-height: 24rem; overflow-y: auto; font: 13px/1.5 ui-monospace, monospace; white-space: pre-wrap }
pre > * { display: block; min-height: 1.5em; padding: 0 .75rem; text-decoration: none }
ins { background: var(--added) }
del { background: var(--removed) }
.hunk { color: var(--soft) }
)css";

inline constexpr std::string_view page_script = R"js(
"use strict";
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const one = selector => document.querySelector(selector);
const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
const mostNames = 8, mostVariants = 3;

const minions = all("#fleet .mark").map(tile => ({tile, id: tile.dataset.id, verdict: tile.dataset.verdict}));
const cards = all(".card").map(element => ({
  element,
  title: all("summary :not(.count)", element).map(part => part.textContent).join(" ").toLowerCase(),
  variants: all(".variant", element).map(variant => ({
    element: variant,
    text: (variant.querySelector("pre, b")?.textContent ?? "").toLowerCase(),
    minions: variant.dataset.minions.split(" ").map(number => minions[number]),
  })),
}));

// A whole id means that minion alone, a pattern with * or ? is a glob, and other text may be any part of an id.
function idTest(text) {
  if (minions.some(minion => minion.id === text)) return id => id === text;
  if (!/[*?]/.test(text)) return id => id.toLowerCase().includes(text.toLowerCase());
  const source = text.replace(/[\\^$.+()[\]{}|]/g, "\\$&").replace(/\*+/g, ".*").replace(/\?/g, ".");
  const pattern = new RegExp(`^${source}$`, "i");
  return id => pattern.test(id);
}

function listNames(variant, most) {
  const names = variant.element.querySelector(".names");
  const ids = variant.chosen.map(minion => minion.id);
  const isCut = ids.length > most + 1;
  names.textContent = `on ${counted(ids.length, "minion")}: ${(isCut ? ids.slice(0, most) : ids).join(", ")} `;
  if (!isCut) return;
  const rest = names.appendChild(document.createElement("button"));
  rest.textContent = `and ${ids.length - most} more`;
  rest.onclick = () => listNames(variant, Infinity);
}

function showCard(card, most) {
  const found = card.variants.filter(variant => variant.chosen.length > 0);
  const shown = new Set(found.slice(0, most));
  for (const variant of card.variants) variant.element.hidden = !shown.has(variant);
  for (const variant of shown) listNames(variant, mostNames);
  card.chosen = new Set(found.flatMap(variant => variant.chosen));
  card.element.hidden = found.length === 0;
  const count = card.element.querySelector(".count"), more = card.element.querySelector(".more");
  if (!more) return;
  count.textContent = counted(card.chosen.size, "minion");
  more.hidden = found.length === shown.size;
  more.textContent = `and ${counted(found.length - shown.size, "other difference")}`;
  more.onclick = () => showCard(card, Infinity);
}

function filter() {
  const verdicts = all("#filters input:checked").map(box => box.value);
  const isWanted = idTest(one("#minion").value.trim());
  const words = one("#text").value.trim().toLowerCase();
  const passing = new Set(minions.filter(minion => verdicts.includes(minion.verdict) && isWanted(minion.id)));
  for (const card of cards) {
    for (const variant of card.variants) {
      const hasWords = card.title.includes(words) || variant.text.includes(words);
      variant.chosen = hasWords ? variant.minions.filter(minion => passing.has(minion)) : [];
    }
    showCard(card, mostVariants);
  }
  const chosen = words ? new Set(cards.flatMap(card => [...card.chosen])) : passing;
  for (const minion of minions) minion.tile.classList.toggle("out", !chosen.has(minion));
  for (const section of all("section")) section.hidden = !section.querySelector(".card:not([hidden])");
  const [only] = chosen;
  one("#chosen").textContent = chosen.size === 1 ? only.tile.title :
      chosen.size < minions.length ? `${chosen.size} of ${counted(minions.length, "minion")} pass the filters.` :
      "Each mark is a minion. Click one to see it alone, or point at a state to see where it differs.";
}

function pointAt(card) {
  one("#fleet").classList.toggle("pointing", Boolean(card));
  for (const minion of minions) minion.tile.classList.toggle("pointed", card?.chosen.has(minion) ?? false);
}

for (const card of cards) {
  card.element.onmouseenter = () => pointAt(card);
  card.element.onmouseleave = () => pointAt(null);
}
for (const minion of minions) {
  minion.tile.onclick = () => {
    one("#minion").value = one("#minion").value === minion.id ? "" : minion.id;
    filter();
  };
}
one("#filters").oninput = filter;
for (const input of all("#filters input")) input.hidden = false;
filter();
)js";

}  // namespace brine::changes
