// xterm.js styles itself with <style> elements and style attributes, both of which the content security
// policy forbids. Its sheets get the page's nonce, and its attributes go through the CSSOM, which is allowed.
const nonce = document.querySelector<HTMLLinkElement>("link[rel=stylesheet]")?.nonce;
const create = document.createElement.bind(document);

function setAttribute(this: HTMLElement, name: string, value: string) {
  if (name === "style") this.style.cssText = value;
  else Element.prototype.setAttribute.call(this, name, value);
}

document.createElement = (tag: string, options?: ElementCreationOptions) => {
  const element = create(tag, options);
  if (tag === "style") element.nonce = nonce;
  if (tag === "span") element.setAttribute = setAttribute;
  return element;
};
