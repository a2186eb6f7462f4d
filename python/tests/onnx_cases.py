"""Runs the onnx package's BackendTest through InferenceSession, and prints each case's verdict.

Usage: onnx_cases.py [DEVICE]
"""

import os
import sys
import tempfile
import unittest
import warnings

import onnx.backend.base
import onnx.backend.test
import samebits as sb


class Prepared(onnx.backend.base.BackendRep):
    def __init__(self, session):
        self.session = session

    def run(self, inputs, **options):
        names = [x.name for x in self.session.get_inputs()]
        return self.session.run(None, dict(zip(names, inputs, strict=True)))


class Backend(onnx.backend.base.Backend):
    on = sb.opencl(sys.argv[1]) if len(sys.argv) > 1 else sb.cpu()

    @classmethod
    def prepare(cls, model, device="CPU", **options):
        return Prepared(sb.onnx.InferenceSession(model.SerializeToString(), backend=cls.on))

    @classmethod
    def supports_device(cls, device):
        return device == "CPU"


class Verdicts(unittest.TestResult):
    def tell(self, verdict, test, cause=""):
        print(verdict, test.id().split(".")[-1], *str(cause).split()[:40])

    def addSuccess(self, test):
        self.tell("passed", test)

    def addFailure(self, test, fault):
        self.tell("differs", test, fault[1])

    def addError(self, test, fault):
        self.tell("refused" if isinstance(fault[1], sb.error) else "broke", test, fault[1])


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as folder:
        os.environ["ONNX_HOME"] = folder
        onnx.backend.test.BackendTest(Backend).test_suite.run(Verdicts())
