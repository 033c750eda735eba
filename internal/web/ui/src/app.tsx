import "@xterm/xterm/css/xterm.css";
import "./styles/base.css";
import "./styles/widgets.css";
import "./styles/pages.css";
import "./styles/review.css";
import "./styles/dock.css";
import { render } from "preact";
import { useEffect, useState } from "preact/hooks";
import { contact, get, post } from "./api";
import { Icon, type IconName } from "./icons";
import { complain, Overlays } from "./overlays";
import { page, role, root, user, workspace } from "./page";
import { AccountPage } from "./pages/account";
import { Audit } from "./pages/audit";
import { Inbox } from "./pages/inbox";
import { Settings } from "./pages/settings";
import { Terminals } from "./pages/terminals";
import { WorkspacePage } from "./pages/workspace";
import { Workspaces } from "./pages/workspaces";
import { usePoll } from "./poll";
import { steadyControls } from "./steady";
import { keep, recall } from "./storage";
import { useStore } from "./store";
import { chooseTheme, chosenTheme } from "./theme";
import { Timeline } from "./timeline/timeline";
import type { InboxRequest } from "./types";
import { User } from "./widgets";

const pageTitle = document.title;

function Themes() {
  const [chosen, setChosen] = useState(chosenTheme);
  useEffect(() => addEventListener("themechange", () => setChosen(chosenTheme())), []);
  return (
    <fieldset class="segments" aria-label="Theme">
      {(["light", "dark", "system"] as const).map((theme) => {
        const label = `${theme.charAt(0).toUpperCase()}${theme.slice(1)} theme`;
        return (
          <button
            key={theme}
            type="button"
            aria-pressed={theme === chosen}
            aria-label={label}
            title={label}
            onClick={() => chooseTheme(theme)}
          >
            <Icon name={theme} />
          </button>
        );
      })}
    </fieldset>
  );
}

function Bar({ waiting }: { waiting: number }) {
  const link = (name: string, icon: IconName, text: string, badge = 0) => (
    <a
      href={name === "workspaces" ? "/dashboard" : `/dashboard/${name}`}
      aria-current={name === (workspace ? "workspaces" : page) ? "page" : undefined}
    >
      <Icon name={icon} />
      {text}
      {badge > 0 && (
        <span class="badge">
          {badge}
          <span class="unseen"> waiting</span>
        </span>
      )}
    </a>
  );
  const signOut = () => post("/sign-out").then(() => contact.set("signed-out"), complain);
  return (
    <header class="bar">
      <a class="brand" href="/dashboard">
        <img src="/assets/icon.svg" alt="" width="24" height="24" />
        berth
      </a>
      <nav aria-label="Pages">
        {link("workspaces", "grid", "Overview")}
        {link("terminals", "terminal", "Terminals")}
        {link("inbox", "inbox", "Inbox", waiting)}
        {link("account", "key", "Agents")}
        {role === "operator" && link("audit", "shield", "Audit")}
      </nav>
      <div class="account">
        <Themes />
        <User name={user} />
        <button type="button" class="tool" aria-label="Sign out" title="Sign out" onClick={signOut}>
          <Icon name="leave" />
        </button>
      </div>
    </header>
  );
}

/** Says who is signed in, if that is not who it was. */
function Switched() {
  const [before, setBefore] = useState(() => recall("sessionStorage", "user", recall("localStorage", "user", user)));
  useEffect(() => {
    keep("sessionStorage", "user", before);
    keep("localStorage", "user", user);
  }, [before]);
  return before === user ? null : (
    <p class="banner" role="alert">
      This browser is now signed in as <strong>{user}</strong>, and no longer as {before}.{" "}
      <button type="button" class="button small" onClick={() => setBefore(user)}>
        Got it
      </button>
    </p>
  );
}

function App() {
  const state = useStore(contact);
  const inbox = usePoll(() => get<InboxRequest[]>("/inbox"), 1500);
  const requests = inbox.data ?? [];
  useEffect(() => {
    document.title = requests.length ? `(${requests.length}) ${pageTitle}` : pageTitle;
  }, [requests.length]);
  // The server's page says how to sign in, and nothing of this one stays on the screen.
  useEffect(() => void (state === "signed-out" && location.reload()), [state]);
  return (
    <>
      <Bar waiting={requests.length} />
      <Switched />
      <div role="status">{state === "offline" && <p class="banner offline">The server does not answer. Reconnecting…</p>}</div>
      {page === "workspaces" && <Workspaces requests={requests} />}
      {page === "workspace" && <WorkspacePage requests={requests} />}
      {page === "timeline" && <Timeline requests={requests} />}
      {page === "settings" && <Settings requests={requests} />}
      {page === "account" && <AccountPage />}
      {page === "terminals" && <Terminals />}
      {page === "inbox" && <Inbox inbox={inbox} />}
      {page === "audit" && <Audit />}
      <Overlays />
    </>
  );
}

steadyControls();
render(<App />, root);
