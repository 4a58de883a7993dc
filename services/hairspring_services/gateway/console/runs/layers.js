// Where a run's steps stand in its graph.

/** Each step's direct needs: none that another of its needs implies. `finally` follows all the other steps. */
function directNeeds(steps) {
  const main = steps.filter((step) => !step.in_finally).map((step) => step.id);
  const needs = new Map(steps.map((step) => [step.id, step.in_finally && !step.needs.length ? main : step.needs]));
  const ancestors = new Map();
  const above = (ids) => new Set(ids.flatMap((id) => [...ancestorsOf(id)]));
  function ancestorsOf(id) {
    if (!ancestors.has(id)) ancestors.set(id, new Set([...needs.get(id), ...above(needs.get(id))]));
    return ancestors.get(id);
  }
  return new Map(
    [...needs].map(([id, ids]) => {
      const implied = above(ids);
      return [id, ids.filter((need) => !implied.has(need))];
    }),
  );
}

/**
 * Gives columns of slots, each {id, from, row}, where `from` is the slots of the column before that lead to it.
 * A slot with no `id` carries an edge through a column, so that no edge passes behind a step.
 */
export function layers(steps) {
  const needs = directNeeds(steps);
  const columns = [];
  const tracks = new Map(); // a step's own slot and those that carry its edges on, by column
  const put = (column, slot) => ((columns[column] ??= []).push(slot), slot);

  function slotIn(column, id) {
    const track = tracks.get(id);
    return (track.slots[column] ??= put(column, { from: [slotIn(column - 1, id)] }));
  }
  function place(id) {
    if (tracks.has(id)) return tracks.get(id).column;
    const column = Math.max(-1, ...needs.get(id).map(place)) + 1;
    const from = needs.get(id).map((need) => slotIn(column - 1, need));
    tracks.set(id, { column, slots: { [column]: put(column, { id, from }) } });
    return column;
  }
  steps.forEach((step) => place(step.id));

  const tallest = Math.max(...columns.map((slots) => slots.length));
  const pull = (slot) => slot.from.reduce((sum, source) => sum + source.row, 0) / (slot.from.length || 1);
  for (const slots of columns) {
    slots.sort((a, b) => pull(a) - pull(b));
    slots.forEach((slot, index) => (slot.row = index + (tallest - slots.length) / 2));
  }
  return { columns, rows: tallest };
}
