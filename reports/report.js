// Conveniences only: every page can be read without this. It writes text, and never markup.
"use strict";
const all = (selector, root = document) => [...root.querySelectorAll(selector)];
const make = (tag, properties) => Object.assign(document.createElement(tag), properties);

// A page does not change once it is written, so it says how old it is.
function showAges() {
  for (const place of all(".ago")) {
    const minutes = Math.floor((Date.now() / 1000 - place.dataset.since) / 60);
    const [count, unit] = minutes < 120 ? [minutes, "min"] : minutes < 2880 ? [minutes / 60, "h"] : [minutes / 1440, "days"];
    place.textContent = minutes < 0 ? "" : minutes < 1 ? ", just now" : `, ${Math.floor(count)} ${unit} ago`;
  }
}
showAges();
setInterval(showAges, 30000);

// A phone has no tooltips, and a finger is wider than a mark: a tap explains the nearest one.
for (const section of new Set(all(".tappable").map((picture) => picture.closest("section")))) {
  const caption = make("p", { className: "caption", textContent: "Tap or click a mark to read it.", ariaLive: "polite" });
  section.querySelector(".legend").before(caption);
  section.addEventListener("click", ({ target, clientX: x, clientY: y }) => {
    const picture = target.closest(".tappable");
    if (!picture) return;
    const distance = (mark) => {
      const box = mark.getBoundingClientRect();
      const away = Math.hypot(Math.max(box.left - x, x - box.right, 0), Math.max(box.top - y, y - box.bottom, 0));
      return away + Math.min(box.width + box.height, 200) / 20;
    };
    const marks = all("g > title", picture).map((title) => [distance(title.parentNode), title]);
    const [, title] = marks.sort((a, b) => a[0] - b[0])[0] ?? [];
    if (!title) return;
    all(".picked", section).forEach((mark) => mark.classList.remove("picked"));
    title.parentNode.classList.add("picked");
    picture.closest("figure").after(caption);
    caption.textContent = title.textContent;
    caption.classList.add("said");
  });
}

for (const box of all(".paste")) {
  const text = box.firstElementChild;
  const button = box.appendChild(make("button", { type: "button", textContent: "Copy" }));
  button.addEventListener("click", async () => {
    getSelection().selectAllChildren(text);
    try {
      await navigator.clipboard.writeText(text.textContent + "\n");
      button.textContent = "Copied";
    } catch {
      button.textContent = "Selected";  // a page that is served without TLS has no clipboard
    }
  });
}

const filters = document.getElementById("filters");
if (filters) {
  const apply = () => {
    const { text, agent, ...exact } = Object.fromEntries(new FormData(filters));
    const words = text.toLowerCase().split(/\s+/).filter(Boolean);
    const fits = (row) =>
      Object.entries(exact).every(([name, value]) => !value || row.dataset[name] === value) &&
      (!agent || row.dataset.agent.includes(`, ${agent}, `)) &&
      words.every((word) => (row.textContent + row.dataset.agent).toLowerCase().includes(word));
    const filtered = Boolean(words.length || agent || Object.values(exact).some(Boolean));
    for (const listing of all(".listing")) {
      const rows = all(".rows > li", listing);
      const shown = rows.filter((row) => !(row.hidden = !fits(row))).length;
      listing.classList.toggle("fold", !filtered);
      listing.querySelector("h2 small").textContent = filtered ? `${shown} of ${rows.length}` : rows.length;
      listing.querySelector(".no-match").hidden = shown > 0;
    }
  };
  filters.hidden = false;
  filters.addEventListener("input", apply);
  filters.addEventListener("submit", (event) => event.preventDefault());
  addEventListener("pageshow", apply);  // the browser restores the fields on the way back from an incident
}
