"""The ways in which people save a text file again. Each takes its text, and gives bytes."""

import csv
import io
import re

TITLE = "Results of Tuesday, 2nd try"


def rows_of(text):
    return list(csv.reader(text.splitlines(), delimiter="\t" if "\t" in text else ","))


def as_csv(rows, separator=","):
    out = io.StringIO()
    csv.writer(out, delimiter=separator, lineterminator="\n").writerows(rows)
    return out.getvalue().encode()


def with_decimal_commas(text):
    """1,234.5 becomes 1.234,5, also before a unit."""

    def swap(cell):
        is_number = re.fullmatch(r"-?\d+(,\d{3})*(\.\d+)?[A-Za-z%/]*", cell)
        return cell.translate(str.maketrans(".,", ",.")) if is_number else cell

    return [[swap(cell) for cell in row] for row in rows_of(text)]


def from_a_spreadsheet(text):
    """All at once, and with every row as wide as the widest."""
    rows = [[TITLE], []]
    for row in with_decimal_commas(text):
        rows += [row, []]
    width = max(map(len, rows))
    padded = as_csv([row + [""] * (width - len(row)) for row in rows], ";")
    return padded.decode().replace("\n", "\r\n").encode("utf-8-sig")


def in_case(change):
    """All but the names of kernels and GPUs, which are reported as they stand."""

    def cell_in_case(cell):
        return cell if re.search(r"scale|gemm|reduce_rows|NVIDIA|Tesla", cell) else change(cell)

    return lambda text: as_csv([map(cell_in_case, row) for row in rows_of(text)])


TEXT = {
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "byte-order mark": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "blank rows": lambda text: ("\n" + text.replace("\n", "\n\n") + " \n").encode(),
    "title": lambda text: f"{TITLE}\n\n{text}".encode(),
}
CSV = TEXT | {
    "semicolons": lambda text: as_csv(rows_of(text), ";"),
    "decimal commas": lambda text: as_csv(with_decimal_commas(text)),
    "spreadsheet": from_a_spreadsheet,
    "upper case": in_case(str.upper),
    "lower case": in_case(str.lower),
}
