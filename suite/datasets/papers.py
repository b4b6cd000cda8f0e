"""The papers' tables, read from their published files into features and labels."""

from collections.abc import Callable
from dataclasses import replace

lazy import pandas as pd

from suite.datasets.download import fetch
lazy from suite.datasets.table import Table


def _read(file_name: str) -> pd.DataFrame:
    return pd.read_csv(fetch(file_name))


def _typed(columns: pd.DataFrame) -> pd.DataFrame:
    numbers = columns.select_dtypes("number").columns
    return columns.astype({name: "float64" if name in numbers else "category" for name in columns})


def nasa() -> Table:
    """Close approaches of asteroids. The paper counts 17 features without naming them; these rules leave 17."""
    diameters = [f"Est Dia in {unit}({end})" for unit in ("M", "Miles", "Feet") for end in ("min", "max")]
    speeds = ["Relative Velocity km per hr", "Miles per hour"]
    distances = [f"Miss Dist.({unit})" for unit in ("lunar", "kilometers", "miles")]
    dates = ["Close Approach Date", "Epoch Date Close Approach", "Orbit Determination Date", "Epoch Osculation"]
    dropped = {
        **dict.fromkeys(["Neo Reference ID", "Name", "Orbit ID"], "an identifier"),
        **dict.fromkeys([*dates, "Perihelion Time"], "a date"),
        **dict.fromkeys(["Orbiting Body", "Equinox"], "constant"),
        **dict.fromkeys([*diameters, *speeds, *distances], "another column in a different unit"),
        "Est Dia in KM(max)": "a fixed multiple of the minimum diameter",
    }
    table = _read("nasa.csv")
    return Table(
        features=_typed(table.drop(columns=[*dropped, "Hazardous"])),
        labels=table["Hazardous"].map({True: "hazardous", False: "safe"}),
        credit="NASA's Near Earth Object Web Service (NeoWs), via Kaggle's shrutimehta/nasa-asteroids-classification",
        positive="hazardous",
        groups=table["Neo Reference ID"].to_numpy(),
        dropped=dropped,
    )


def wine_quality() -> Table:
    """Red wines and their grades, with the file's copied rows left in."""
    dropped = {"Id": "an identifier"}
    table = _read("WineQT.csv")
    return Table(
        features=_typed(table.drop(columns=[*dropped, "quality"])),
        labels=table["quality"].astype(str),
        credit="Cortez et al., Wine Quality (UCI repository), via Kaggle's yasserh/wine-quality-dataset",
        dropped=dropped,
    )


TITANIC_FEATURES = {
    "Pclass": "class",
    "Sex": "sex",
    "Age": "age",
    "SibSp": "siblings",
    "Parch": "parents",
    "Fare": "fare",
    "Embarked": "port",
}
TITANIC_DROPPED = {**dict.fromkeys(["PassengerId", "Name", "Ticket"], "an identifier"), "Cabin": "mostly missing"}
COMMON_TITLES = {
    "Mr": "Mr",
    "Mrs": "Mrs",
    "Mme": "Mrs",
    "Miss": "Miss",
    "Mlle": "Miss",
    "Ms": "Miss",
    "Master": "Master",
}


def _passengers() -> pd.DataFrame:
    """Kaggle's training rows, then its test rows with the outcomes that the full passenger list gives them."""

    def key(tickets: pd.Series, names: pd.Series) -> pd.Series:
        # The files quote nicknames differently, and two pairs of passengers share a name.
        return tickets + " " + names.str.lower().str.replace("[^a-z]", "", regex=True)

    train, test, everyone = _read("titanic_train.csv"), _read("titanic_test.csv"), _read("titanic3.csv")
    outcomes = everyone["survived"].set_axis(key(everyone["ticket"], everyone["name"]))
    test["Survived"] = outcomes.loc[key(test["Ticket"], test["Name"])].to_numpy()
    return pd.concat([train.assign(held_out=False), test.assign(held_out=True)], ignore_index=True)


def _titanic(passengers: pd.DataFrame) -> Table:
    return Table(
        features=_typed(passengers[list(TITANIC_FEATURES)].rename(columns=TITANIC_FEATURES)),
        labels=passengers["Survived"].map({1: "survived", 0: "died"}),
        credit="Kaggle's Titanic split; the test rows' outcomes are from Harrell and Cason's titanic3 (OpenML 40945)",
        positive="survived",
        test=passengers["held_out"].to_numpy().nonzero()[0],
        dropped=TITANIC_DROPPED,
    )


def titanic() -> Table:
    """Titanic's passengers: Kaggle's 891 training rows, then its 418 test rows."""
    return _titanic(_passengers())


def titanic_extracted() -> Table:
    """Titanic with title, family size and deck. Each is from the passenger's own row, so none can leak."""
    passengers = _passengers()
    plain = _titanic(passengers)
    family_size = passengers["SibSp"] + passengers["Parch"] + 1
    features = plain.features.assign(
        title=passengers["Name"].str.extract(r", ([^.]+)\.", expand=False).map(COMMON_TITLES).fillna("other"),
        family_size=family_size,
        alone=(family_size == 1).astype(float),
        deck=passengers["Cabin"].str[0].fillna("unknown"),
    )
    dropped = {**TITANIC_DROPPED, "Name": "replaced by the title", "Cabin": "replaced by the deck"}
    return replace(plain, features=_typed(features), dropped=dropped)


def college() -> Table:
    """Synthetic school leavers, and whether each goes to college."""
    table = _read("go_to_college.csv")
    table["parent_was_in_college"] = table["parent_was_in_college"].map({True: "yes", False: "no"})
    return Table(
        features=_typed(table.drop(columns="will_go_to_college")),
        labels=table["will_go_to_college"].map({True: "college", False: "no college"}),
        credit="Kaggle's saddamazyazy/go-to-college-dataset (synthetic)",
        positive="college",
        dropped={},
    )


PAPER_TABLES: dict[str, Callable[[], Table]] = {
    "nasa": nasa,
    "wine_quality": wine_quality,
    "titanic": titanic,
    "titanic_extracted": titanic_extracted,
    "college": college,
}
