//! The steps of an LSTM and a GRU against plain loops, and their gradients against differences of those.

use crate::support::*;
use fastrand::Rng;
use shapewise_kernels::*;

struct Case {
    cell: Cell,
    is_reversed: bool,
    sizes: [usize; 3],
    lengths: Option<Vec<i64>>,
    /// The projected inputs, the weight, both biases and the first state.
    operands: [Array; 5],
    upstream: Array,
}

impl Case {
    fn new(rng: &mut Rng, sizes @ [steps, batch, hidden]: [usize; 3], cell: Cell, dtype: DType) -> Self {
        let (gates, states) = (cell.gates() * hidden, cell.states());
        let lengths = rng.bool().then(|| Vec::from_iter((0..batch).map(|_| rng.i64(0..=steps as i64))));
        let weight = layout(rng, &[gates, hidden], false);
        let weight = array_in(weight, dtype, || Scalar::Float((rng.f64() - 0.5) / (hidden as f64).sqrt()));
        let [projected, first, second, start, upstream] = [
            &[steps, batch, gates][..],
            &[gates],
            &[gates],
            &[states, batch, hidden],
            &[steps + states, batch, hidden],
        ]
        .map(|dims| array(rng, dims, dtype));
        let operands = [projected, weight, first, second, start];
        Self { cell, is_reversed: rng.bool(), sizes, lengths, operands, upstream }
    }

    fn run(&self) -> (Array, GateGradients, Array) {
        let [projected, weight, first, second, start] = &self.operands;
        let lengths = self.lengths.as_ref().map(|all| Array::from_slice(&[all.len()], all).unwrap());
        let task =
            Recurrence { cell: self.cell, weight, lengths: lengths.as_ref(), is_reversed: self.is_reversed };
        let run = |keeps| task.run(projected.clone(), [first, second], start, keeps).unwrap();
        let ((result, steps), (plain, _)) = (run(true), run(false));
        assert_eq!(floats(&result), floats(&plain));
        let steps = steps.unwrap();
        (result, task.gradients(&steps, &self.upstream).unwrap(), steps.previous())
    }

    fn by_hand(&self, [projected, weight, first, second, start]: &[Vec<f64>; 5]) -> Vec<f64> {
        let ([steps, batch, hidden], sigmoid) = (self.sizes, |x: f64| 1.0 / (1.0 + (-x).exp()));
        let (mut out, mut state, gates) = (vec![0.0; steps * batch * hidden], start.clone(), first.len());
        for at in 0..batch {
            let len = self.lengths.as_ref().map_or(steps, |lengths| lengths[at] as usize);
            for row in (0..len).map(|turn| if self.is_reversed { len - 1 - turn } else { turn } * batch + at)
            {
                let product =
                    |row: &[f64]| row.iter().zip(&state[at * hidden..]).map(|(w, h)| w * h).sum::<f64>();
                let kept =
                    Vec::from_iter(weight.chunks(hidden).zip(second).map(|(row, bias)| product(row) + bias));
                for unit in 0..hidden {
                    let read = |gate: usize| {
                        projected[row * gates + gate * hidden + unit] + first[gate * hidden + unit]
                    };
                    let sum = |gate: usize| read(gate) + kept[gate * hidden + unit];
                    let (h, c) = (at * hidden + unit, (batch + at) * hidden + unit);
                    state[h] = if self.cell == Cell::Lstm {
                        state[c] = sigmoid(sum(1)) * state[c] + sigmoid(sum(0)) * sum(2).tanh();
                        sigmoid(sum(3)) * state[c].tanh()
                    } else {
                        let new = (read(2) + sigmoid(sum(0)) * kept[2 * hidden + unit]).tanh();
                        (1.0 - sigmoid(sum(1))) * new + sigmoid(sum(1)) * state[h]
                    };
                    out[row * hidden + unit] = state[h];
                }
            }
        }
        [out, state].concat()
    }

    fn check(&self, rng: &mut Rng) {
        let ((result, gradients, previous), values) = (self.run(), self.operands.each_ref().map(floats));
        assert_close(&result, &scalars(self.by_hand(&values)), 8.0);

        // The slope of the weighted result along one random direction in the inputs, the weight and the state.
        let dot = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f64>();
        let steps = values.each_ref().map(|all| Vec::from_iter(all.iter().map(|_| rng.f64() - 0.5)));
        let loss = |distance: f64| {
            let mut moved = values.clone();
            for operand in [0, 1, 4] {
                moved[operand].iter_mut().zip(&steps[operand]).for_each(|(x, step)| *x += distance * step);
            }
            dot(&self.by_hand(&moved), &floats(&self.upstream))
        };
        let ([_, _, hidden], kept) = (self.sizes, floats(gradients.kept.as_ref().unwrap_or(&gradients.read)));
        let by_weight = |(gates, state): (&[f64], &[f64])| {
            gates.iter().zip(steps[1].chunks(hidden)).map(|(gate, row)| gate * dot(row, state)).sum::<f64>()
        };
        let found = dot(&floats(&gradients.read), &steps[0])
            + kept.chunks(values[2].len()).zip(floats(&previous).chunks(hidden)).map(by_weight).sum::<f64>()
            + dot(&floats(&gradients.start), &steps[4]);
        let (expected, scale) = ((loss(1e-6) - loss(-1e-6)) / 2e-6, (kept.len() * hidden) as f64);
        let allowed = if result.dtype() == DType::F64 { 1e-8 } else { 1e-6 } * scale.sqrt().max(10.0);
        assert!((found - expected).abs() < allowed, "{:?}: {found}, not {expected}", self.sizes);
    }
}

#[test]
fn small_cases_match_plain_loops() {
    for_cases(30, |rng| {
        let sizes = [rng.usize(1..8), pick(rng, &[1, 2, 3, 4, 7]), pick(rng, &[1, 3, 8, 17, 33])];
        let (cell, dtype) = (pick(rng, &[Cell::Gru, Cell::Lstm]), pick(rng, &[DType::F32, DType::F64]));
        Case::new(rng, sizes, cell, dtype).check(rng);
    });
}

#[test]
fn several_parts_tiles_and_blocks_of_terms_match_plain_loops() {
    for_cases(1, |rng| {
        for sizes in [[16, 1, 70], [2, 100, 5], [6, 4, 131]] {
            Case::new(rng, sizes, Cell::Lstm, DType::F32).check(rng);
        }
        Case::new(rng, [2, 9, 65], Cell::Gru, DType::F64).check(rng);
    });
}

#[test]
fn results_do_not_depend_on_the_threads() {
    let (_turn, rng) = (exclusive(), &mut Rng::with_seed(0));
    // The threads take groups of sequences in the first, and share each step in the others.
    for sizes in [[12, 29, 40], [5, 9, 200], [4, 1, 200]] {
        let case = Case::new(rng, sizes, Cell::Lstm, DType::F32);
        let [one, two, five] = [1, 2, 5].map(|threads| {
            set_threads(threads);
            let (result, gradients, _) = case.run();
            [result, gradients.read, gradients.start].each_ref().map(floats)
        });
        set_threads(0);
        assert!(one == two && one == five, "{sizes:?}");
    }
}
