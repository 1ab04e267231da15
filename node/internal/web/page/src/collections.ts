export function sumBy<Item>(items: readonly Item[], getValue: (item: Item) => number): number {
  return items.reduce((total, item) => total + getValue(item), 0);
}

/** A run of up to this many digits is compared by its value. */
const maxDigitCount = 20;

function computeSortKey(name: string): string {
  return name
    .normalize("NFKD")
    .replace(/[\u0300-\u036f]/g, "")
    .toLowerCase()
    .replace(/\d+/g, (digits) => digits.padStart(maxDigitCount, "0"));
}

function compareCodeUnits(a: string, b: string): number {
  return Number(a > b) - Number(a < b);
}

/**
 * Orders names without regard to case or accents, and numbers by value. It avoids Intl.Collator, whose locale data
 * takes half as long to load as the board takes to render.
 */
export function compareNames(a: string, b: string): number {
  return compareCodeUnits(computeSortKey(a), computeSortKey(b)) || compareCodeUnits(a, b);
}

/** Returns the groups of items, in the order of their names. */
export function groupByName<Item>(items: readonly Item[], getName: (item: Item) => string): [string, Item[]][] {
  return [...Map.groupBy(items, getName)].sort(([a], [b]) => compareNames(a, b));
}
