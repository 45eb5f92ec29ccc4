"""A seeded generator of queries whose answers do not depend on the order of rows."""

from random import Random

from integration.harness import ALL_TYPES, column_name

# An expression's form, by the kind of its result. `{kind}` stands for another expression.
FORMS = {
    "int": """
        {int} + {int} | {int} - {int} | {int} * {int} | {int} % {int} | {int} DIV {int}
        | pmod({int}, {int}) | - {int} | abs({int}) | {int} & {int} | {int} ^ {int} | ~ {int}
        | shiftright({int}, 3) | try_add({int}, {int}) | try_multiply({int}, {int})
        | CAST({double} AS BIGINT) | CAST({decimal} AS INT) | try_cast({string} AS INT)
        | CAST({int} AS SMALLINT) | CAST({boolean} AS INT) | length({string})
        | instr({string}, {string}) | hash({string}, {decimal}, {double}) | xxhash64({int}, {date})
        | year({date}) | dayofweek({date}) | datediff({date}, {date}) | hour({timestamp})
        | unix_seconds({timestamp}) | floor({double}) | round({int}, -1)
        | size(array({int}, {int})) | array_max(array({int}, {int}))
        | named_struct('a', {int}, 'b', {string}).a""",
    "decimal": """
        {decimal} + {decimal} | {decimal} - {int} | {decimal} * {decimal} | {decimal} / {decimal}
        | {decimal} % {decimal} | - {decimal} | round({decimal}, 1) | bround({decimal}, -1)
        | ceil({decimal}) | try_divide({decimal}, {int}) | CAST({int} AS DECIMAL(12,3))
        | CAST({decimal} AS DECIMAL(20,5)) | try_cast({string} AS DECIMAL(9,2))""",
    "double": """
        {double} + {double} | {double} * {int} | {double} - {decimal} | {int} / {int}
        | {double} % {double} | sqrt({double}) | abs({double}) | nanvl({double}, {double})
        | CAST({double} AS FLOAT) | CAST({decimal} AS DOUBLE) | try_cast({string} AS DOUBLE)
        | ln({double}) | exp({double}) | signum({double})""",
    "string": """
        concat({string}, {string}) | concat_ws('-', {string}, {string}) | upper({string})
        | lower({string}) | trim({string}) | reverse({string}) | substr({string}, 2, 3)
        | substr({string}, -2) | replace({string}, 'a', {string}) | lpad({string}, 6, 'é')
        | substring_index({string}, ' ', 1) | regexp_replace({string}, '[ab]+', '<$0>')
        | regexp_extract({string}, '([a-z])(.*)', 2) | md5({string}) | CAST({int} AS STRING)
        | CAST({decimal} AS STRING) | CAST({date} AS STRING) | CAST({timestamp} AS STRING)
        | get(split({string}, ' '), 1)""",
    "boolean": """
        {boolean} AND {boolean} | {boolean} OR {boolean} | NOT {boolean} | {int} < {int}
        | {int} = {decimal} | {decimal} >= {decimal} | {double} <= {double} | {double} <=> {double}
        | {string} < {string} | {string} = {string} | {date} > {timestamp} | {string} IS NULL
        | {int} IS NOT NULL | {int} IN (0, 1, -1, NULL) | {string} LIKE '%a_%' | isnan({double})
        | {string} RLIKE '^a|b$' | contains({string}, {string}) | {int} BETWEEN {int} AND {int}
        | exists(array({int}, {int}), x -> x > 1)""",
    "date": "trunc({date}, 'month') | last_day({date}) | CAST({timestamp} AS DATE)",
    "timestamp": "date_trunc('hour', {timestamp}) | CAST({date} AS TIMESTAMP)",
}
ANY_KIND = [
    "if({boolean}, {same}, {same})",
    "CASE WHEN {boolean} THEN {same} WHEN {boolean} THEN {same} END",
    "coalesce({same}, {same})",
    "nullif({same}, {same})",
    "greatest({same}, {same})",
]
LITERALS = {
    "int": ["0", "1", "-1", "7Y", "1000", "2147483647", "5000000000L"],
    "decimal": ["0.0", "1.5", "-0.001", "12345.678"],
    "double": ["0D", "2.5D", "-1e300", "0.1F"],
    "string": ["''", "'a'", "' '", "'é'", "'12'"],
    "boolean": ["true"],
    "date": ["DATE '2000-02-29'"],
    "timestamp": ["TIMESTAMP '1969-12-31 23:59:59'"],
}
COLUMNS = {
    kind: [
        column_name(type)
        for type in ALL_TYPES
        if type == kind or (kind == "int" and type.endswith("int")) or type.startswith(kind + "(")
    ]
    for kind in FORMS
}
COLUMNS["double"].append("c_float")
# Which of two zeros a minimum, a maximum or a sort gives depends on the order of the rows.
ORDERED = [kind for kind in FORMS if kind != "double"]


class QueryMaker:
    """Queries read the views `lefts` and `rights`, which have `id` and a column of each type."""

    def __init__(self, seed):
        self.random = Random(seed)
        self.tables = ["a"]

    def expression(self, kind=None, depth=2):
        random = self.random
        kind = kind or random.choice(list(FORMS))
        if depth == 0 or random.random() < 0.25:
            column = f"{random.choice(self.tables)}.{random.choice(COLUMNS[kind])}"
            return random.choice(LITERALS[kind]) if random.random() < 0.15 else column
        forms = [" ".join(form.split()) for form in FORMS[kind].replace("\n", " ").split(" | ")]
        form = random.choice(ANY_KIND if random.random() < 0.2 else forms)
        return f"({form.format_map(_Holes(self, kind, depth - 1))})"

    def some(self, make, most):
        return ", ".join(make() for _ in range(self.random.randint(1, most)))

    def key(self):
        return self.expression(self.random.choice(ORDERED), 1)

    def aggregate(self):
        random = self.random
        return random.choice(
            [
                lambda: f"count({self.expression()})",
                lambda: f"{random.choice(['min', 'max'])}({self.key()})",
                lambda: f"sum({self.expression('int')} % 100000)",
                lambda: f"avg(try_cast({self.expression('decimal')} AS DECIMAL(16,3)))",
            ]
        )()

    def window(self):
        random = self.random
        partition = f"PARTITION BY {self.key()}" if random.random() < 0.8 else ""
        order = f"ORDER BY {self.key()} {random.choice(['ASC', 'DESC', 'NULLS LAST'])}"
        frames = ["2 PRECEDING AND 1 FOLLOWING", "CURRENT ROW AND UNBOUNDED FOLLOWING"]
        function, rest = random.choice(
            [
                (random.choice(["rank()", "dense_rank()", "cume_dist()"]), ""),
                (random.choice(["row_number()", f"lag({self.key()}, 2)", "ntile(3)"]), ", a.id"),
                (self.aggregate(), ""),
                (self.aggregate(), f", a.id ROWS BETWEEN {random.choice(frames)}"),
            ]
        )
        return f"{function} OVER ({partition} {order}{rest})"

    def join(self):
        random = self.random
        column = random.choice([name for names in COLUMNS.values() for name in names])
        kind = random.choice(["INNER", "INNER", "LEFT", "RIGHT", "FULL", "SEMI", "ANTI"])
        self.tables = ["a", "b"]
        condition = f"a.{column} {random.choice(['=', '=', '<=>'])} b.{column}"
        if random.random() < 0.5:
            condition += f" AND {self.expression('boolean', 1)}"
        if kind in ("SEMI", "ANTI"):
            self.tables = ["a"]
        return f"{kind} JOIN rights b ON {condition}"

    def query(self):
        random = self.random
        shape = random.choice(["rows", "rows", "groups", "groups", "windows"])
        source, hint = "lefts a", ""
        if shape != "windows" and random.random() < 0.4:
            source += f" {self.join()}"
            hint = f"/*+ {random.choice(['BROADCAST', 'MERGE', 'SHUFFLE_HASH'])}(b) */"
        if random.random() < 0.5:
            source += f" WHERE {self.expression('boolean')}"
        if shape == "rows":
            return f"SELECT {hint} a.id, {self.some(self.expression, 4)} FROM {source}"
        if shape == "windows":
            return f"SELECT a.id, {self.some(self.window, 2)} FROM {source}"
        keys = self.some(self.key, 2) + "," if random.random() < 0.8 else ""
        return f"SELECT {hint} {keys} {self.some(self.aggregate, 3)} FROM {source} GROUP BY ALL"


class _Holes:
    """Lets `format_map` fill each hole of a form with a new expression."""

    def __init__(self, maker, same, depth):
        self.maker, self.same, self.depth = maker, same, depth

    def __getitem__(self, kind):
        return self.maker.expression(self.same if kind == "same" else kind, self.depth)
