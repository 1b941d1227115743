"""Blind rating. Items go into NAME.sheet without a sign of their origin, and a rater writes NAME.ratings.

A rating is one line an item: its id, a letter (U useful, J junk, X unclear), and the wanted memories that it gives.
An item's id is a hash of its text, so ratings hold for every run and system that keeps the same words.
"""

from hashlib import sha256


def id_of(owner, text):
    return sha256(f"{owner} {text}".encode()).hexdigest()[:6]


def rate(folder, name, items, wanted):
    """Return each item's letter and wanted ids, or None after writing a sheet of those that have no rating yet.

    `items` are (owner, text) pairs, and `wanted` gives each owner's wanted memories by id.
    """
    folder.mkdir(parents=True, exist_ok=True)
    rows = (line.split() for path in folder.glob("*.ratings") for line in path.read_text().splitlines())
    ratings = {row[0]: (row[1], row[2:]) for row in rows if len(row) > 1}
    unrated = sorted(
        {(owner, id_of(owner, text), text) for owner, text in items if id_of(owner, text) not in ratings}
    )
    sheet = folder / f"{name}.sheet"
    sheet.unlink(missing_ok=True)
    if not unrated:
        return [ratings[id_of(*item)] for item in items]
    with sheet.open("w", encoding="utf-8") as file:
        for owner in dict.fromkeys(owner for owner, _, _ in unrated):
            print(
                f"\n# {owner}\nWANTED",
                *(f"{id} {text}" for id, text in wanted.get(owner, {}).items()),
                sep="\n",
                file=file,
            )
            print("ITEMS", *(f"{id} {text}" for of, id, text in unrated if of == owner), sep="\n", file=file)
    print(f"{name}: {len(unrated)} items wait for a rating in {sheet}")
    return None
