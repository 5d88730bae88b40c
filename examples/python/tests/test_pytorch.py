"""The installed example against PyTorch."""

import unittest

import shapewise_demo as demo
import torch
from shapewise_demo.autograd import snake, snake_in_pytorch
from shapewise_demo.with_pytorch import train
from torch.testing import assert_close


class PyTorch(unittest.TestCase):
    def setUp(self):
        torch.manual_seed(0)

    def test_a_call_gives_pytorchs_numbers(self):
        x, query, keep = torch.randn(64, 5, 3).permute(2, 1, 0), torch.randn(64), torch.arange(5).expand(3, 5) < 4
        weights = (x @ query / 8).masked_fill(~keep, -torch.inf).softmax(1)
        assert_close(torch.from_dlpack(demo.attention_pool(x, query, keep)), (weights[..., None] * x).sum(1))

    def test_a_round_trip_of_100_megabytes_copies_nothing(self):
        x = torch.ones(401, 1024, 64)[1:]
        y = torch.from_dlpack(demo.time_major(x))
        self.assertEqual((y.data_ptr(), y.stride()), (x.data_ptr(), x.transpose(0, 1).stride()))

    def test_a_lazy_negation_is_not_lost(self):
        x = torch.randn(2, 3, 64, dtype=torch.complex64).conj().imag
        self.assertTrue(x.is_neg())
        assert_close(torch.from_dlpack(demo.time_major(x)), x.transpose(0, 1))

    def test_a_gradient_of_zeros_that_has_no_memory_is_taken(self):
        x = torch.randn(2, 3, 64, requires_grad=True)
        torch.cat([x.detach(), snake(x, torch.ones(64))]).sgn().sum().backward()
        assert_close(x.grad, torch.zeros_like(x))

    def test_other_tensors_with_no_memory_are_refused(self):
        freed = torch.ones(3, 3, 64)[1:]
        freed.untyped_storage().resize_(0)
        for x in [freed, torch.ones(2, 3, 64).to_sparse(), torch.ones(2, 3, 64, device="meta")]:
            with self.assertRaisesRegex(ValueError, "no dense memory"):
                demo.time_major(x)
        self.assertEqual(demo.time_major(torch.ones(0, 3, 64)).shape, (3, 0, 64))

    def test_a_view_outlives_the_replacement_of_its_source(self):
        x = torch.ones(400, 1024, 64)
        view = torch.from_dlpack(demo.time_major(x))
        x.data = torch.zeros(1)
        self.assertTrue(view.eq(1).all())

    def test_a_write_never_reaches_a_tensor_that_rust_holds(self):
        average = demo.Average(torch.zeros(64), 0.5)
        average.update(torch.ones(2, 3, 64))
        torch.from_dlpack(average.value).add_(1)
        assert_close(torch.from_dlpack(average.value), torch.full((64,), 0.5))

    def test_a_gradient_is_never_dropped_in_silence(self):
        with self.assertRaisesRegex(ValueError, "requires a gradient"):
            demo.time_major(torch.ones(2, 3, 64, requires_grad=True))

    def test_wrong_shapes_and_types_are_refused(self):
        with self.assertRaisesRegex(ValueError, "the size of `D` is 32, not 64"):
            snake(torch.ones(2, 3, 64), torch.ones(32))
        with self.assertRaisesRegex(TypeError, "found bfloat16"):
            demo.time_major(torch.ones(2, 3, 64, dtype=torch.bfloat16))

    def test_gradients_are_pytorchs(self):
        x, frequency = torch.randn(3, 5, 64, requires_grad=True), (torch.rand(64) + 0.5).requires_grad_()
        # A sum's gradient is one number, repeated by strides of 0.
        for loss in [torch.sum, lambda y: (y.transpose(0, 1) ** 2).mean()]:
            ours, theirs = (
                torch.autograd.grad(loss(f(x, frequency)), (x, frequency)) for f in (snake, snake_in_pytorch)
            )
            assert_close(ours, theirs, rtol=1e-4, atol=1e-5)

    def test_training_follows_pytorch(self):
        ours, theirs = train(snake), train(snake_in_pytorch)
        assert_close(ours[:30], theirs[:30], rtol=1e-3, atol=0)
        self.assertLess(ours[-1], ours[0] / 20)
