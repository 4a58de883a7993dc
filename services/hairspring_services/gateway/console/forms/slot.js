// A place in a draft. A control changes only its own slot, so whatever no control shows stays as it was.

export const isMapping = (value) => value?.constructor === Object;

export class Slot {
  /** `form` is told of each change. A mapping that loses its last member becomes `emptied`: by default, nothing. */
  constructor(form, parent, key, emptied) {
    Object.assign(this, { form, parent, key, emptied });
    this.path = parent ? [...parent.path, key] : [];
  }

  at(key, emptied) {
    return new Slot(this.form, this, key, emptied);
  }

  get value() {
    return this.parent ? (this.parent.value?.[this.key] ?? undefined) : this.form.draft;
  }

  get isSet() {
    return this.value !== undefined;
  }

  /** `undefined` takes the option out. */
  set(value) {
    if (!this.parent) {
      this.form.draft = value;
      return this.form.changed();
    }
    const around = this.parent.value;
    if (Array.isArray(around) && typeof this.key === "number") return this.parent.set(around.with(this.key, value));
    const members = { ...(isMapping(around) && around), [this.key]: value };
    if (value === undefined) delete members[this.key];
    this.parent.set(Object.keys(members).length ? members : this.parent.emptied);
  }
}
