"""LazyPredict's side of the race comparison, on a table without a header whose last column is the label.

It runs in an environment of its own: TABLE ALGORITHM,ALGORITHM,...
"""

import sys

import pandas as pd
from lazypredict.Supervised import LazyClassifier
from sklearn.model_selection import StratifiedKFold
from sklearn.utils import all_estimators

CLASSES = {
    "knn": "KNeighborsClassifier",
    "tree": "DecisionTreeClassifier",
    "random_forest": "RandomForestClassifier",
    "adaboost": "AdaBoostClassifier",
    "gradient_boosting": "HistGradientBoostingClassifier",
    "logistic": "LogisticRegression",
    "naive_bayes": "GaussianNB",
    "lda": "LinearDiscriminantAnalysis",
    "mlp": "MLPClassifier",
    "majority": "DummyClassifier",
}

if __name__ == "__main__":
    path, names = sys.argv[1:]
    features = pd.read_csv(path, header=None, skipinitialspace=True).add_prefix("column_")
    labels = pd.factorize(features.pop(features.columns[-1]), sort=True)[0]
    known = dict(all_estimators("classifier"))
    classifiers = [known[CLASSES[name]] for name in names.split(",")]
    peer = LazyClassifier(classifiers=classifiers, cv=5, n_jobs=-1)
    peer.cv = StratifiedKFold(5, shuffle=True, random_state=0)
    # It insists on a test set as well; a tiny one costs it least.
    scores = peer.fit(features, features[:50], labels, labels[:50])
    scores = scores[0] if isinstance(scores, tuple) else scores
    assert scores["Accuracy CV Mean"].notna().sum() == len(classifiers), scores
