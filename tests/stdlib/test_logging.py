"""Shader logging. Apple's system formats these on Metal, where the self-test tries a plain one."""

import ctypes

import numpy as np

import numetal as nm
from stdlib.harness import HEADER


def test_each_message_is_a_line_on_standard_output(portable_device, capfd):
    library = nm.Library(
        HEADER
        + """
        constant os_log logger("org.example", "tests");
        kernel void report(device float2* values, uint i [[thread_position_in_grid]]) {
            os_log_default.log("thread %u has %.1v2hlf", i, values[i]);
            values[i] = 0;
            if (i > 0) return;
            logger.log_info("100%% plain");
            logger.log_error("%.2f %ld %hhd [%3v3hd]", 0.25h, 1l << 40, char(-3), short3(1, 2, 3));
        }"""
    )
    library.report(np.array([[1, 2], [3, 4.5]], np.float32), threads=2)
    portable_device.synchronize()
    ctypes.CDLL(None).fflush(None)
    assert sorted(capfd.readouterr().out.splitlines()) == [
        "0.25 1099511627776 -3 [  1,  2,  3]",
        "100% plain",
        "thread 0 has 1.0,2.0",
        "thread 1 has 3.0,4.5",
    ]
