// The filter of the table of robots. A row must match every term: a word, or a number with or without a unit.
// A column's name and a comparison may come first. The last column, which names other models, is not searched.
const filter = document.getElementById("filter");
if (filter) {
  const plain = text => text.trim().toLowerCase().replaceAll("μ", "µ").replaceAll("−", "-");
  // Each column has `units`: for each spelling of a unit, its size in the unit of the cells' `data-value`.
  const columns = [...document.querySelectorAll("#robots th[data-units]")].map(head => ({
    name: plain(head.textContent),
    units: new Map(Object.entries(JSON.parse(head.dataset.units)).map(([unit, size]) => [plain(unit), size])),
  }));
  const rows = [...document.querySelectorAll("#robots tbody tr")].map(element => ({
    element,
    cells: columns.map((_, place) => {
      const cell = element.cells[place];
      return {text: plain(cell.textContent), value: Number(cell.dataset.value)};
    }),
  }));

  const anyOf = texts => [...new Set(texts)]
    .sort((a, b) => b.length - a.length)
    .map(text => text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"))
    .join("|");
  const names = anyOf(columns.map(column => column.name)).replaceAll(" ", "[ _]");
  const units = anyOf(columns.flatMap(column => [...column.units.keys()]));
  const SIGN = "<=|>=|[<>=]";
  const NUMBER = "[-+]?(?:\\d+\\.?\\d*|\\.\\d+)(?:e[-+]?\\d+)?";
  const TERM = new RegExp(
    `(?:(?<name>${names})(?=[\\s<>=])\\s*=?\\s*)?` +
    `(?:(?<sign>${SIGN})?\\s*(?<number>${NUMBER})(?:\\s*(?<unit>${units}))?(?![^\\s,])|(?<word>[^\\s,]+))`,
    "g",
  );

  const compare = (value, sign, wanted) => {
    // Labels are shown to eight digits.
    if (Math.abs(value - wanted) <= 1e-7 * Math.abs(wanted)) return sign.includes("=");
    return sign.includes("<") ? value < wanted : sign.includes(">") && value > wanted;
  };

  // Whether a cell of this column matches a number. Without a unit, that is the number as it is shown.
  const hasNumber = ({sign = "=", number, unit}, column, cell) => {
    if (Number.isNaN(cell.value)) {
      const typed = unit ? [`${number}${unit}`, `${number} ${unit}`] : [number];
      return sign === "=" && typed.some(text => ` ${cell.text} `.includes(` ${text} `));
    }
    if (!unit) return compare(parseFloat(cell.text), sign, Number(number));
    return column.units.has(unit) && compare(cell.value, sign, number * column.units.get(unit));
  };

  const readTerm = term => {
    const name = term.name?.replaceAll("_", " ");
    const places = [...columns.keys()].filter(place => !name || columns[place].name === name);
    const inAny = (test, among = places) => row => among.some(place => test(row.cells[place], columns[place]));
    if (term.number) {
      const test = (cell, column) => hasNumber(term, column, cell);
      // With no column's name, a number is one of the robot's labels. Only if none has it may it be a result.
      const isLabel = inAny(test, places.filter(place => place < Number(filter.dataset.keys)));
      return !name && (term.sign || rows.some(isLabel)) ? isLabel : inAny(test);
    }
    // So that pcc-1 does not find pcc-10, a word that is a whole cell matches only as one.
    const isWhole = inAny(cell => cell.text === term.word);
    return rows.some(isWhole) ? isWhole : inAny(cell => cell.text.includes(term.word));
  };

  const apply = () => {
    const query = plain(filter.value);
    const isCell = row => Number.isNaN(Number(query)) && row.cells.some(
      cell => Number.isNaN(cell.value) && cell.text === query);
    // A whole name may hold spaces, commas or signs.
    const terms = rows.some(isCell) ? [isCell] : [...query.matchAll(TERM)].map(match => readTerm(match.groups));
    for (const row of rows) row.element.hidden = !terms.every(matches => matches(row));
    const shown = rows.filter(row => !row.element.hidden).length;
    const count = `${shown.toLocaleString("en")} of ${rows.length.toLocaleString("en")} robots`;
    document.getElementById("count").textContent = query ? `${count} match “${filter.value.trim()}”` : count;
  };
  filter.oninput = apply;
  document.getElementById("search").hidden = false;
  apply();
}
