import "@xterm/xterm/css/xterm.css";
import "./styles/base.css";
import "./styles/widgets.css";
import "./styles/pages.css";
import "./styles/dock.css";
import { render } from "preact";
import { useEffect, useState } from "preact/hooks";
import { contact, get, post } from "./api";
import { Icon, type IconName } from "./icons";
import { complain, Overlays } from "./overlays";
import { Audit } from "./pages/audit";
import { Inbox } from "./pages/inbox";
import { Terminals } from "./pages/terminals";
import { WorkspacePage } from "./pages/workspace";
import { Workspaces } from "./pages/workspaces";
import { usePoll } from "./poll";
import { useStore } from "./store";
import { chooseTheme, chosenTheme } from "./theme";
import type { InboxRequest } from "./types";
import { User } from "./widgets";

const root = document.getElementById("app") as HTMLElement;
const { page = "", workspace = "", user = "", role } = root.dataset;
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
    <a href={name === "workspaces" ? "/dashboard" : `/dashboard/${name}`} aria-current={name.startsWith(page) ? "page" : undefined}>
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
        {link("workspaces", "grid", "Workspaces")}
        {link("terminals", "terminal", "Terminals")}
        {link("inbox", "inbox", "Inbox", waiting)}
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
      <div role="status">{state === "offline" && <p class="offline">The server does not answer. Reconnecting…</p>}</div>
      {page === "workspaces" && <Workspaces requests={requests} />}
      {page === "workspace" && <WorkspacePage name={workspace} requests={requests.filter((r) => r.workspace === workspace)} />}
      {page === "terminals" && <Terminals user={user} />}
      {page === "inbox" && <Inbox inbox={inbox} />}
      {page === "audit" && <Audit />}
      <Overlays />
    </>
  );
}

render(<App />, root);
