// Light or dark: the theme follows the system's, until the user chooses the other.

const system = matchMedia('(prefers-color-scheme: dark)');
const systemTheme = () => system.matches ? 'dark' : 'light';

/** @param {string} theme */
function apply(theme) {
  document.documentElement.dataset.theme = theme;
  dispatchEvent(new Event('themechange'));
}

export const otherTheme = () =>
  document.documentElement.dataset.theme === 'dark' ? 'light' : 'dark';

export function switchTheme() {
  const theme = otherTheme();
  if (theme === systemTheme()) localStorage.removeItem('theme');
  else localStorage.setItem('theme', theme);
  apply(theme);
}

export function startTheme() {
  const follow = () => apply(localStorage.getItem('theme') ?? systemTheme());
  system.addEventListener('change', follow);
  follow();
}
