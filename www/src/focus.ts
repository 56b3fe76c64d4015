// Where the focus goes when the control that had it is disabled or gone.

/** Also takes an element that is no tab stop, and does not make it one. */
export function focusOn(element: Element | null | undefined): void {
  if (!(element instanceof HTMLElement)) return;
  if (element.tabIndex < 0) element.tabIndex = -1;
  element.focus();
}

/** For a control that is about to go. */
export function focusAround(control: Element): void {
  const around = control.closest<HTMLElement>(".card, main");
  around?.setAttribute("tabindex", "-1");
  around?.focus({ preventScroll: true });
}
