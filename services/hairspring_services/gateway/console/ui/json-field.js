import { parseJson } from "../core/api.js";
import { field, textarea } from "./field.js";

/** A field for JSON. It has `isValid()`, which marks it if it is not, and `read()`, which gives null if it is empty. */
export function jsonField(label, { hint, ...attributes } = {}) {
  const element = field(label, textarea(attributes), { hint });
  const read = () => parseJson(element.control.value.trim() || "null");
  function isValid() {
    try {
      read();
      return true;
    } catch (error) {
      element.setError(`This is not JSON: ${error.message}`);
      return false;
    }
  }
  return Object.assign(element, { read, isValid });
}
