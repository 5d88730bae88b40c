//! Attention and its fused gradients, against plain loops in `f64`.

use gpu_test::test;
use shapewise_kernels::{Array, Attention, DType, Layout, Place, random_bits};

use crate::support::{FLOATS, Storage, agree, announce, array, sample, values_of};

const FUSED: [DType; 3] = [DType::F32, DType::F16, DType::BF16];

#[derive(Clone, Copy, Debug, PartialEq)]
enum Mask {
    None,
    /// Each pair has its own flag.
    Full,
    /// All queries see the same keys, and those of the last matrix see none.
    Padding,
}

#[derive(Clone, Copy, Debug)]
struct Case {
    dtype: DType,
    /// The matrices, queries, keys, and widths of a key and of a value.
    sizes: [usize; 5],
    causal: bool,
    mask: Mask,
    storage: Storage,
    scale: f64,
}

impl Case {
    fn new(dtype: DType, sizes: [usize; 5], causal: bool, mask: Mask) -> Self {
        Self {
            dtype,
            sizes,
            causal,
            mask,
            storage: Storage::RowMajor,
            scale: (sizes[3] as f64).sqrt().recip(),
        }
    }

    /// The queries, keys, values and the result's gradient, all different.
    fn operands(&self, place: Place) -> [Array; 4] {
        let [batch, t, s, d, e] = self.sizes;
        [(t, d, 1), (s, d, 2), (s, e, 3), (t, e, 4)].map(|(rows, width, spare)| {
            let whole = self.storage.sample(&[batch, rows + spare, width], self.dtype, place);
            whole.view(whole.layout().slice(1, 0, rows, 1))
        })
    }

    fn flags(&self, place: Place) -> Option<Array> {
        let [batch, t, s, ..] = self.sizes;
        let seen = |at: usize| at < (batch - 1).max(1) * s && !random_bits(3, at as u64).is_multiple_of(4);
        match self.mask {
            Mask::None => None,
            Mask::Full => Some(self.storage.sample(&[batch, t, s], DType::Bool, place)),
            Mask::Padding => {
                let flags: Vec<_> = (0..batch * s).map(|at| f64::from(seen(at))).collect();
                Some(array(&[batch, s], &flags, DType::Bool, place).view(Layout::new(
                    &[batch, t, s],
                    &[s, 0, 1],
                    0,
                )))
            }
        }
    }

    /// The result, and the gradients of the queries, the keys and the values.
    fn expected(&self) -> [Vec<f64>; 4] {
        let [batch, t, s, d, e] = self.sizes;
        let [q, k, v, g] = self.operands(Place::Cpu).map(|operand| values_of(&operand));
        let flags = self.flags(Place::Cpu).map(|flags| values_of(&flags));
        let [mut out, mut dq, mut dk, mut dv] = [&g, &q, &k, &v].map(|like| vec![0.0; like.len()]);
        let dot = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f64>();
        let add = |to: &mut [f64], factor: f64, from: &[f64]| {
            to.iter_mut().zip(from).for_each(|(to, x)| *to += factor * x)
        };
        for i in 0..batch * t {
            let (query, upstream) = (&q[i * d..][..d], &g[i * e..][..e]);
            let sees = |&j: &usize| {
                (!self.causal || j + t <= i % t + s)
                    && flags.as_ref().is_none_or(|flags| flags[i * s + j] != 0.0)
            };
            let keys: Vec<_> = (0..s).filter(sees).map(|j| i / t * s + j).collect();
            let scores: Vec<_> = keys.iter().map(|j| self.scale * dot(query, &k[j * d..][..d])).collect();
            let top = scores.iter().copied().fold(f64::NEG_INFINITY, f64::max);
            let total: f64 = scores.iter().map(|score| (score - top).exp()).sum();
            let weights = || keys.iter().zip(&scores).map(|(&j, score)| (j, (score - top).exp() / total));
            weights().for_each(|(j, weight)| add(&mut out[i * e..], weight, &v[j * e..][..e]));
            let mean = dot(upstream, &out[i * e..]);
            for (j, weight) in weights() {
                let slope = self.scale * weight * (dot(upstream, &v[j * e..]) - mean);
                add(&mut dq[i * d..], slope, &k[j * d..][..d]);
                add(&mut dk[j * d..], slope, query);
                add(&mut dv[j * e..], weight, upstream);
            }
        }
        [out, dq, dk, dv]
    }

    /// The result, and its gradients where they are fused.
    fn found(&self, gpu: Place) -> Vec<Vec<f64>> {
        let ([q, k, v, g], flags) = (self.operands(gpu), self.flags(gpu));
        let task = Attention::new(&q, &k, &v, flags.as_ref(), self.causal, self.scale);
        let (mixed, trace) = task.run_traced().unwrap();
        let gradients = trace.map(|trace| task.gradients(&trace, &g, None).unwrap().unwrap().operands);
        [mixed].iter().chain(gradients.iter().flatten()).map(values_of).collect()
    }

    /// Each element may be off by a few roundings of the largest. Returns whether the gradients were fused.
    fn check_within(&self, gpu: Place, tolerance: f64) -> bool {
        let found = self.found(gpu);
        for ((found, expected), name) in found.iter().zip(self.expected()).zip(["result", "dq", "dk", "dv"]) {
            let allowed = tolerance * expected.iter().fold(1.0, |top, x| x.abs().max(top));
            assert_eq!(found.len(), expected.len(), "{name} of {self:?}");
            for (at, (x, y)) in found.iter().zip(expected).enumerate() {
                assert!((x - y).abs() <= allowed, "{name} of {self:?} is {x} at {at}, not {y}");
            }
        }
        found.len() > 1
    }

    fn check(&self, gpu: Place) -> bool {
        let tolerance = match self.dtype {
            DType::F16 => 2e-3,
            DType::BF16 => 1.2e-2,
            _ => 4e-6,
        };
        self.check_within(gpu, tolerance)
    }
}

const MASKS: [(bool, Mask); 4] =
    [(false, Mask::None), (true, Mask::None), (true, Mask::Full), (false, Mask::Padding)];

#[test]
fn tiles_that_are_whole_cut_and_hidden() {
    let gpu = gpu!();
    let fused = FUSED.into_iter().flat_map(|dtype| {
        MASKS.map(|(causal, mask)| Case::new(dtype, [2, 130, 135, 16, 24], causal, mask).check(gpu))
    });
    if fused.filter(|fused| !fused).count() > 0 {
        announce("the tests of attention's fused gradients did not run: this GPU is older than sm_80");
    }
}

#[test]
fn every_width() {
    let gpu = gpu!();
    for (dtype, [d, e]) in
        FUSED.into_iter().flat_map(|dtype| [[3, 5], [64, 40], [72, 128], [136, 8]].map(|d| (dtype, d)))
    {
        Case::new(dtype, [1, 20, 70, d, e], true, Mask::None).check(gpu);
    }
}

#[test]
fn every_layout() {
    let gpu = gpu!();
    for (dtype, storage) in
        [DType::F32, DType::BF16].into_iter().flat_map(|dtype| Storage::ALL.map(|of| (dtype, of)))
    {
        Case { storage, ..Case::new(dtype, [3, 9, 35, 8, 8], false, Mask::Full) }.check(gpu);
    }
}

#[test]
fn few_queries_with_many_keys_and_the_reverse() {
    let gpu = gpu!();
    for dtype in [DType::F32, DType::F16] {
        Case::new(dtype, [2, 1, 330, 8, 8], false, Mask::Padding).check(gpu);
        Case::new(dtype, [1, 3, 257, 8, 5], true, Mask::None).check(gpu);
        Case::new(dtype, [1, 140, 3, 8, 8], true, Mask::None).check(gpu);
    }
}

#[test]
fn more_matrices_than_blocks() {
    Case::new(DType::F32, [130, 2, 3, 4, 4], true, Mask::None).check(gpu!());
}

#[test]
fn any_scale_and_huge_scores() {
    let gpu = gpu!();
    for dtype in FUSED {
        let case = |scale| Case { scale, ..Case::new(dtype, [1, 9, 9, 8, 8], true, Mask::None) };
        case(0.0).check(gpu);
        case(-0.5).check(gpu);
        let huge = case(1e20);
        assert_eq!(huge.found(gpu)[0], huge.expected()[0], "{dtype}");
    }
}

#[test]
fn a_nan_in_a_visible_key_reaches_the_result_and_a_hidden_one_does_not() {
    let gpu = gpu!();
    for dtype in FLOATS {
        let [q, k, v] =
            [[1.0; 2], [1.0, f64::NAN], [3.0, 4.0]].map(|values| array(&[2, 1], &values, dtype, gpu));
        let mixed = values_of(&Attention::new(&q, &k, &v, None, true, 1.0).run().unwrap());
        assert!(mixed[0] == 3.0 && mixed[1].is_nan(), "{dtype}: {mixed:?}");
    }
}

#[test]
fn an_infinite_key_or_value_gives_no_nan() {
    let (gpu, infinity) = (gpu!(), f64::INFINITY);
    for dtype in FLOATS {
        // A tensor core takes all of 1 at once, and 1.001 in two parts.
        for (q, k, v, expected) in [
            ([1.0, 1.001], [-infinity, 2.0], [3.0, 4.0], 4.0),
            ([-1.0, -1.001], [2.0, infinity], [3.0, 4.0], 3.0),
            ([0.0, 1.001], [1.0, 2.0], [infinity, 4.0], infinity),
            ([0.0, 1.001], [1.0, 2.0], [3.0, -infinity], -infinity),
        ] {
            let [q, k, v] = [q, k, v].map(|values| array(&[2, 1], &values, dtype, gpu));
            let mixed = Attention::new(&q, &k, &v, None, false, 1.0).run();
            assert_eq!(values_of(&mixed.unwrap()), [expected; 2], "{dtype}");
        }
    }
}

#[test]
fn every_type_and_empty_axis_agrees_with_the_cpu() {
    let gpu = gpu!();
    let by_type = FLOATS.map(|dtype| (dtype, [5, 7, 8, 3]));
    // More queries than keys, one query, no features, and more queries than one chunk of products holds.
    let by_size = [[7, 4, 3, 5], [1, 9, 4, 4], [3, 3, 0, 2], [17, 3, 0, 2], [515, 5, 3, 3]];
    let by_size = by_size.into_iter().flat_map(|sizes| [(DType::F32, sizes), (DType::F64, sizes)]);
    for (dtype, [t, s, d, e]) in by_type.into_iter().chain(by_size) {
        for (masked, causal) in [(false, false), (false, true), (true, false), (true, true)] {
            agree(gpu, (dtype, t, s, d, e, masked, causal), |place| {
                let q = sample(&[2, 2, t, d], dtype, place);
                let k = Storage::Broadcast.sample(&[2, 2, s, d], dtype, place);
                let v = Storage::Padded.sample(&[2, 2, s, e], dtype, place);
                let mask = masked.then(|| Storage::Broadcast.sample(&[2, 2, t, s], DType::Bool, place));
                Attention::new(&q, &k, &v, mask.as_ref(), causal, 0.4).run()
            });
        }
    }
}

#[test]
fn wide_heads_of_odd_sizes_are_padded_for_cublas() {
    let gpu = gpu!();
    for (dtype, causal) in [(DType::BF16, true), (DType::F32, false)] {
        assert!(!Case::new(dtype, [2, 19, 21, 259, 5], causal, Mask::Full).check(gpu));
    }
}

#[test]
#[ignore = "needs a GPU to itself"]
fn alone_tf32_rounds_only_a_little() {
    let gpu = gpu!();
    gpu.set_tf32(true);
    Case::new(DType::F32, [2, 70, 70, 32, 32], true, Mask::None).check_within(gpu, 2e-3);
    gpu.set_tf32(false);
}

#[test]
#[ignore = "too slow to emulate"]
fn large_sequences_agree_and_repeat_bit_for_bit() {
    let gpu = gpu!();
    for (dtype, width) in FUSED.into_iter().flat_map(|dtype| [(dtype, 64), (dtype, 128)]) {
        for (causal, mask) in [(true, Mask::None), (false, Mask::Padding)] {
            let case = Case::new(dtype, [2, 300, 600, width, width], causal, mask);
            case.check(gpu);
            let many = Case { sizes: [48, 300, 600, width, width], ..case };
            assert!(many.found(gpu) == many.found(gpu), "{many:?} differs between runs");
        }
    }
}
