/** What the server has said of this page, and of who is signed in. */
export const root = document.getElementById("app") as HTMLElement;
export const { page = "", workspace = "", user = "", role = "" } = root.dataset;
