"""SciPy and scikit-learn on the device. A program, since they read SCIPY_ARRAY_API=1 on import."""

import scipy
import skimage
import sklearn

import numetal as nm
from catalogue.interop.libraries import alike
from catalogue.support import lines

ON_THE_DEVICE = """
sp.special.softmax(m, axis=1), sp.special.erf(v), sp.stats.zscore(m), sp.fft.rfft(v)
sp.signal.lfilter(*map(xp.asarray, sp.signal.butter(2, 0.2)), v)
sk.preprocessing.MinMaxScaler().fit_transform(m), sk.metrics.pairwise.rbf_kernel(m)
sk.decomposition.PCA(2).fit_transform(m)
sk.linear_model.Ridge().fit(m, y).predict(m)
"""
ON_THE_HOST = """
sp.signal.welch(v, nperseg=16)
ski.filters.sobel(host(m)), ski.measure.label(host(m > 0.5))
sk.svm.SVC().fit(m, i).predict(m), sk.cluster.KMeans(2, random_state=0).fit_predict(m)
"""


def host(a):
    return a.to_numpy() if isinstance(a, nm.Array) else a


with sklearn.config_context(array_api_dispatch=True):
    for line in lines(ON_THE_DEVICE):
        assert {type(each) for each in alike(line, sp=scipy, sk=sklearn)} == {nm.Array}, line
for line in lines(ON_THE_HOST):
    alike(line, sp=scipy, sk=sklearn, ski=skimage, host=host)
