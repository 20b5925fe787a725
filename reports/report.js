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
    // A mark is judged by its parts, since a cross may end a long line. A symbol beats a line or a bar, and of two
    // that are both under the finger, the one on top wins.
    const distance = (part) => {
      const box = part.getBoundingClientRect();
      const away = Math.hypot(Math.max(box.left - x, x - box.right, 0), Math.max(box.top - y, y - box.bottom, 0));
      return away + (part.matches("use") ? 0 : 4 + Math.min(box.width + box.height, 200) / 40);
    };
    const parts = (title) => all("use, rect, line, circle", title.parentNode);
    const marks = all("g > title", picture).map((title) => [Math.min(...parts(title).map(distance)), title]);
    const [, title] = marks.reverse().sort((a, b) => a[0] - b[0])[0] ?? [];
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
  // A line must not break inside a flag.
  if (!text.textContent.includes("\n")) {
    text.replaceChildren(...text.textContent.split(/( )/).map((word) => (word.startsWith("--") ? make("span", { textContent: word }) : word)));
  }
  const button = box.appendChild(make("button", { type: "button", textContent: "Copy", ariaLive: "polite" }));
  button.addEventListener("click", async () => {
    getSelection().selectAllChildren(text);
    try {
      await navigator.clipboard.writeText(text.textContent);  // with no newline, so that pasting does not run it
      button.textContent = "Copied";
    } catch {
      button.textContent = "Selected";  // a page that is served without TLS has no clipboard
    }
  });
}

const filters = document.getElementById("filters");
if (filters) {
  const apply = () => {
    const chosen = [...new FormData(filters)].filter(([, value]) => value.trim());
    const tests = {
      text: (row, text) => text.toLowerCase().split(/\s+/).every((word) => `${row.textContent} ${row.dataset.words}`.toLowerCase().includes(word)),
      agent: (row, agent) => JSON.parse(row.dataset.agents).includes(agent),
      status: (row, status) => row.dataset.status.split(" ").includes(status),
    };
    const fits = (row) => chosen.every(([name, value]) => (tests[name] ? tests[name](row, value) : row.dataset[name] === value));
    for (const listing of all(".listing")) {
      const rows = all(".rows > li", listing);
      const shown = rows.filter((row) => !(row.hidden = !fits(row))).length;
      listing.classList.toggle("fold", !chosen.length);
      listing.querySelector("h2 small").textContent = chosen.length ? `${shown} of ${rows.length}` : rows.length;
      listing.querySelector(".no-match").hidden = shown > 0;
    }
    const address = new URL(location);
    address.search = new URLSearchParams(chosen);
    history.replaceState(null, "", address);
  };
  // The address holds the filters, so they outlive a reload and can be passed on.
  const restore = (query) => {
    for (const field of all("[name]", filters)) {
      field.value = query.get(field.name) ?? "";
      if (field.selectedIndex < 0) field.value = "";
    }
    apply();
  };
  filters.hidden = false;
  filters.addEventListener("input", apply);
  filters.addEventListener("submit", (event) => event.preventDefault());
  filters.addEventListener("reset", () => restore(new URLSearchParams()));
  restore(new URLSearchParams(location.search));
}
