// The frame around every page: navigation, theme and the `/` key.
import { useEffect, useRef, useState, type ReactNode } from "react";
import { Icon } from "../components/Icon";
import { Link } from "../components/Link";
import { groupBy } from "../lib/collections";
import { usePath } from "../lib/router";
import { toggleTheme, useTheme } from "../lib/theme";
import { BASE, urls } from "../lib/urls";
import { FiringCount } from "./FiringCount";
import { SECTIONS, type Section } from "./pages";
import { SignOut } from "./SignOut";
import { StorageNotice } from "./StorageNotice";
import "./shell.css";

export function Shell({ current, children }: { current?: Section; children: ReactNode }) {
  const dark = useTheme() === "dark";
  useEffect(() => {
    addEventListener("keydown", focusSearch);
    return () => removeEventListener("keydown", focusSearch);
  }, []);

  // The link that led here may be gone; the keyboard then goes on from the new page, not from the top.
  const path = usePath();
  const lastPath = useRef(path);
  const main = useRef<HTMLElement>(null);
  useEffect(() => {
    if (path !== lastPath.current && document.activeElement === document.body)
      main.current?.focus({ preventScroll: true });
    lastPath.current = path;
  }, [path]);

  // On a phone the sections fold away behind a button.
  const [menuOpen, setMenuOpen] = useState(false);

  return (
    <div className="shell">
      <a className="skip-link" href="#main">
        Skip to the page
      </a>
      <header className={`sidebar ${menuOpen ? "is-open" : ""}`}>
        <Link to={urls.home()} className="brand">
          <img src={`${BASE}/favicon.svg`} alt="" width={20} height={20} />
          <span className="nav-label">Loopscope</span>
        </Link>
        <button className="button menu-button" aria-expanded={menuOpen} onClick={() => setMenuOpen(!menuOpen)}>
          <Icon name={menuOpen ? "close" : "menu"} /> Menu
        </button>
        <nav aria-label="Sections" onClick={() => setMenuOpen(false)}>
          {[...groupBy(SECTIONS, (section) => section.group)].map(([group, sections]) => (
            <div className="nav-group" key={group}>
              {group && <span className="nav-heading">{group}</span>}
              {sections.map((section) => (
                <Link
                  key={section.path}
                  to={`${BASE}/${section.path}`}
                  className="nav-item"
                  title={section.title}
                  aria-current={section === current ? "page" : undefined}
                >
                  <Icon name={section.icon} />
                  <span className="nav-label">{section.title}</span>
                  {section.path === "alerts" && <FiringCount />}
                </Link>
              ))}
            </div>
          ))}
        </nav>
        <SignOut />
        <button className="nav-item" title="Switch the theme" onClick={toggleTheme}>
          <Icon name={dark ? "sun" : "moon"} />
          <span className="nav-label">{dark ? "Light theme" : "Dark theme"}</span>
        </button>
      </header>
      <main ref={main} id="main" tabIndex={-1}>
        <StorageNotice />
        {children}
      </main>
    </div>
  );
}

function focusSearch(event: KeyboardEvent) {
  const typing = event.target instanceof Element && event.target.closest("input, textarea, select, [contenteditable]");
  const search = document.querySelector<HTMLInputElement>("main input[type=search]");
  if (event.key !== "/" || event.ctrlKey || event.metaKey || typing || !search) return;
  event.preventDefault();
  search.focus();
}
