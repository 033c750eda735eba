import { get, post } from "../api";
import { Dialog, type Fields } from "../dialog";
import { workspacePage } from "../format";
import { usePoll } from "../poll";
import type { Template, Workspace } from "../types";
import { Failure, Field, nameField } from "../widgets";

async function create(field: Fields) {
  const made = await post<Workspace>("/workspaces", { name: field("name"), template: field("template"), repo: field("repo") });
  location.assign(workspacePage(made.name));
}

export function NewWorkspace({ close }: { close(): void }) {
  const { data, error } = usePoll(() => get<Template[]>("/templates"));
  return (
    <Dialog title="New workspace" action={error ? undefined : "Create"} submit={create} close={close}>
      <Failure error={error} />
      <Field label="Name" name="name" {...nameField} />
      <label class="field">
        Template
        <select name="template">
          <option value="">None</option>
          {data?.map((t) => (
            <option key={t.name} value={t.name}>
              {[t.name, t.description].filter(Boolean).join(" · ")}
            </option>
          ))}
        </select>
      </label>
      <Field
        label="Repository"
        name="repo"
        placeholder="https://git.example.com/team/api.git"
        hint="Optional. It is cloned with your credentials."
      />
      <p>The clone and the template’s setup can take some minutes. If a step fails, Create goes on from there.</p>
    </Dialog>
  );
}
