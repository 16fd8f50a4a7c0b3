// Light or dark: the system's choice until the user makes one. It is no part of a link.

const darkSystem = matchMedia("(prefers-color-scheme: dark)");

export const theme = {
  get name() {
    return localStorage.getItem("theme") ?? (darkSystem.matches ? "dark" : "light");
  },

  // The page follows at a "themechange".
  set name(name) {
    if ((name === "dark") === darkSystem.matches) localStorage.removeItem("theme");
    else localStorage.setItem("theme", name);
    apply();
  },
};

function apply() {
  document.body.dataset.theme = theme.name;
  dispatchEvent(new Event("themechange"));
}

darkSystem.addEventListener("change", apply);
apply();
