"""The installed example against NumPy. Run with `python -m unittest discover examples/python/tests`."""

import resource
import sys
import unittest
import weakref

import numpy
import shapewise_demo as demo
from numpy.testing import assert_allclose, assert_array_equal


def normal(*shape):
    return numpy.random.default_rng(0).standard_normal(shape, dtype=numpy.float32)


def pooled(x, query, keep):
    scores = numpy.where(keep, x.astype("float64") @ query / 8, -numpy.inf)
    weights = numpy.exp(scores - scores.max(1, keepdims=True))
    return numpy.einsum("bt,btd->bd", weights / weights.sum(1, keepdims=True), x)


def peak_megabytes():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)


class Values(unittest.TestCase):
    def test_every_layout_gives_numpys_numbers(self):
        unaligned = numpy.frombuffer(b"\0" + normal(3, 5, 64).tobytes(), "float32", offset=1).reshape(3, 5, 64)
        layouts = {
            "row-major": normal(3, 5, 64),
            "column-major": numpy.asfortranarray(normal(3, 5, 64)),
            "stepped": normal(7, 11, 130)[1::2, 1::2, 2::2],
            "reversed": normal(3, 5, 64)[::-1, :, ::-1],
            "broadcast": numpy.broadcast_to(normal(5, 64), (3, 5, 64)),
            "unaligned": unaligned,
        }
        query, keep = normal(128)[::2], (numpy.arange(5)[:, None] < [5, 2, 1]).T
        for name, x in layouts.items():
            with self.subTest(name):
                result = numpy.from_dlpack(demo.attention_pool(x, query, keep))
                assert_allclose(result, pooled(x, query, keep), atol=1e-5)
                assert_array_equal(demo.time_major(x), x.swapaxes(0, 1))

    def test_an_empty_batch_passes(self):
        self.assertEqual(numpy.from_dlpack(demo.time_major(normal(0, 5, 64))).shape, (5, 0, 64))

    def test_a_result_describes_itself(self):
        y = demo.time_major(normal(2, 3, 64))
        self.assertEqual((y.shape, y.axis_names, y.dtype, y.device), ((3, 2, 64), ("T", "B", "D"), "float32", "cpu"))
        self.assertEqual(repr(y), "<shapewise.Tensor [T=3, B=2, D=64] of float32 on cpu>")
        self.assertEqual(numpy.asarray(y, dtype="float64").dtype, "float64")

    def test_a_result_has_no_truth_of_its_own(self):
        with self.assertRaisesRegex(TypeError, "convert the tensor first"):
            bool(demo.time_major(normal(2, 3, 64)))

    def test_a_result_is_taken_back_by_name(self):
        x = normal(3, 3, 64)
        assert_array_equal(demo.time_major(demo.time_major(x)), x.swapaxes(0, 1))


class Errors(unittest.TestCase):
    def test_a_wrong_shape_names_the_axis(self):
        with self.assertRaisesRegex(ValueError, r"expected \[B, T, D=64\], found \[2, 64, 5\]: the size of `D` is 5"):
            demo.time_major(normal(2, 64, 5))
        with self.assertRaisesRegex(ValueError, r"expected \[B, T, D=64\], found \[5, 64\]: its rank is 2"):
            demo.time_major(normal(5, 64))
        with self.assertRaisesRegex(ValueError, r"found \[\]: its rank is 0"):
            demo.time_major(normal(5).sum())
        with self.assertRaisesRegex(ValueError, r"axis `T` has size 5 in \[B=2, T=5, D=64\], but 1"):
            demo.attention_pool(normal(2, 5, 64), normal(64), numpy.ones((2, 1), bool))

    def test_a_wrong_type_is_a_type_error(self):
        with self.assertRaisesRegex(TypeError, "expected float32 elements, found float64"):
            demo.time_major(numpy.zeros((2, 5, 64)))
        with self.assertRaisesRegex(TypeError, "expected bool elements, found int64"):
            demo.attention_pool(normal(2, 5, 64), normal(64), numpy.ones((2, 5), "int64"))
        with self.assertRaisesRegex(TypeError, "masked array"):
            demo.time_major(numpy.ma.masked_less(normal(2, 5, 64), 0))
        for other, name in [([[[0.0] * 64]], "list"), (None, "NoneType")]:
            with self.assertRaisesRegex(TypeError, f"`__dlpack__`.*found {name}"):
                demo.time_major(other)


class Memory(unittest.TestCase):
    def test_a_round_trip_of_100_megabytes_copies_nothing(self):
        x = numpy.ones((400, 1024, 64), "float32")
        before = peak_megabytes()
        results = [numpy.from_dlpack(demo.time_major(x)) for _ in range(10)]
        self.assertGreater(x.nbytes, 100e6)
        self.assertEqual({y.ctypes.data for y in results}, {x.ctypes.data})
        self.assertLess(peak_megabytes() - before, 10)

    def test_an_array_lives_as_long_as_its_views_and_no_longer(self):
        for take in [lambda y: y, numpy.from_dlpack, lambda y: y.__dlpack__()]:
            x = normal(2, 3, 64)
            alive, view = weakref.ref(x), take(demo.time_major(x))
            del x
            self.assertIsNotNone(alive())
            del view
            self.assertIsNone(alive())

    def test_rust_never_writes_an_argument(self):
        start, x = normal(64), normal(2, 3, 64)
        average = demo.Average(start, 0.25)
        average.update(x)
        assert_array_equal(start, normal(64))
        assert_allclose(average.value, 0.75 * start + 0.25 * x.mean((0, 1)), atol=1e-6)

    def test_only_memory_that_rust_has_given_up_is_writable(self):
        x = normal(2, 3, 64)
        self.assertTrue(numpy.from_dlpack(demo.snake_forward(x, x[0, 0])).flags.writeable)
        self.assertTrue(numpy.from_dlpack(demo.time_major(x)).flags.writeable)
        x.flags.writeable = False
        self.assertFalse(numpy.from_dlpack(demo.time_major(x)).flags.writeable)

        average = demo.Average(normal(64), 0.5)
        average.update(x)
        shared = numpy.from_dlpack(average.value, copy=False)
        self.assertFalse(shared.flags.writeable)
        self.assertTrue(numpy.shares_memory(shared, numpy.asarray(average.value)))
        kept = shared.copy()
        average.update(x)
        assert_array_equal(shared, kept)

    def test_a_copy_is_made_only_on_request_or_need(self):
        x = normal(2, 3, 64)
        x.flags.writeable = False
        y = demo.time_major(x)
        for copy in [numpy.from_dlpack(y, copy=True), numpy.array(y)]:
            self.assertTrue(copy.flags.writeable and not numpy.shares_memory(copy, x))
        self.assertTrue(numpy.shares_memory(numpy.from_dlpack(y, copy=False, device="cpu"), x))
        with self.assertRaisesRegex(BufferError, "read-only"):
            y.__dlpack__(copy=False)
        with self.assertRaisesRegex(BufferError, "not cuda:0"):
            y.__dlpack__(max_version=(1, 0), dl_device=(2, 0), copy=False)
        assert_array_equal(demo.time_major(y.__dlpack__()), x)
