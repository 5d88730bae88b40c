//! Gather and scatter.

use shapewise_kernels::*;

use crate::reference::binary;
use crate::support::*;

/// Looks up an axis of size `len`, for a result of sizes `dims`.
fn check(rng: &mut Rng, dims: &[usize], dtype: DType, len: usize) {
    // Each axis of the result walks the table, the ids or both. The table's indexed axis goes anywhere.
    let kinds: Vec<_> = dims.iter().map(|_| rng.u8(1..4)).collect();
    let walking = |bit: u8| (0..dims.len()).filter(|&axis| kinds[axis] & bit != 0).collect::<Vec<_>>();
    let (mut of_table, of_ids) = (walking(1), walking(2));
    let axis = rng.usize(..=of_table.len());
    of_table.insert(axis, dims.len());
    let find = |list: &[usize], axis| list.iter().position(|&other| other == axis).map(|at| at as u8);
    let out: Vec<_> =
        (0..dims.len()).map(|at| Source { left: find(&of_table, at), right: find(&of_ids, at) }).collect();
    let sizes =
        |list: &[usize]| list.iter().map(|&at| dims.get(at).copied().unwrap_or(len)).collect::<Vec<_>>();
    let mut table = array_in(layout(rng, &sizes(&of_table), false), dtype, || value(rng, dtype));
    let id_type = pick(rng, &[DType::I32, DType::I64]);
    let ids = array_in(layout(rng, &sizes(&of_ids), true), id_type, || Scalar::Int(rng.i64(0..len as i64)));

    // For each position of the result, its row-major place in an operand, leaving out the indexed axis.
    let places = |list: &[usize]| {
        let dense = Layout::contiguous(&sizes(list)).unwrap();
        let strides =
            (0..dims.len()).map(|at| find(list, at).map_or(0, |own| dense.strides()[usize::from(own)]));
        offsets(&Layout::new(dims, &strides.collect::<Vec<_>>(), 0))
    };
    let (indices, step) = (floats(&ids), Layout::contiguous(table.dims()).unwrap().strides()[axis]);
    let pairs = places(&of_table).into_iter().zip(places(&of_ids));
    let targets: Vec<_> = pairs.map(|(place, id)| place + indices[id] as usize * step).collect();

    let mut elements = read(&table);
    let found = gather(&table, axis, &ids, &out).unwrap();
    assert_eq!(found.dims(), dims);
    assert_eq!(read(&found), targets.iter().map(|&at| elements[at]).collect::<Vec<_>>());

    let values = array_in(layout(rng, dims, true), dtype, || awkward_value(rng, dtype, 1 << 20));
    for (&at, value) in targets.iter().zip(read(&values)) {
        elements[at] = binary(Binary::Add, elements[at], value).unwrap();
    }
    scatter_add(&mut table, axis, &ids, &values, &out).unwrap();
    assert_close(&table, &elements, 100.0);
}

#[test]
fn gather_and_scatter_pair_the_same_elements() {
    for_cases(120, |rng| {
        let (dims, dtype, len) = (dims(rng, 0..=4, 2000), numeric(rng), rng.usize(1..9));
        check(rng, &dims, dtype, len);
    });
}

#[test]
fn lookups_that_are_cut_into_tiles_and_shared() {
    for_cases(150, |rng| {
        let dims = pick(rng, &[&[270, 131][..], &[9, 4200], &[40_001], &[3, 70, 170], &[12_000, 3]]);
        let (dtype, len) = (pick(rng, &DType::ALL[..7]), rng.usize(1..7));
        set_threads(3);
        check(rng, dims, dtype, len);
        set_threads(0);
    });
}

#[test]
fn scattered_sums_keep_their_order_on_any_number_of_threads() {
    for_cases(1, |rng| {
        let values =
            array_in(Layout::contiguous(&[400, 130]).unwrap(), DType::F32, || value(rng, DType::F32));
        let ids = Array::from_vec(&[400], (0..400).map(|_| rng.i32(0..71)).collect()).unwrap();
        let mut expected = vec![0f32; 71 * 130];
        for (id, row) in floats(&ids).into_iter().zip(values.to_vec::<f32>().unwrap().chunks(130)) {
            expected[id as usize * 130..].iter_mut().zip(row).for_each(|(sum, term)| *sum += term);
        }
        let out = [Source { left: None, right: Some(0) }, Source { left: Some(1), right: None }];
        for threads in [1, 2, 5, 0] {
            set_threads(threads);
            let mut table = Array::full(&[71, 130], Scalar::Int(0), DType::F32, Place::Cpu).unwrap();
            scatter_add(&mut table, 0, &ids, &values, &out).unwrap();
            assert!(table.to_vec::<f32>().unwrap() == expected, "{threads} threads");
        }
    });
}

#[test]
fn many_integers_are_added_to_a_short_table_on_any_number_of_threads() {
    for_cases(3, |rng| {
        let (dims, dtype) =
            (pick(rng, &[[1, 90_000], [300, 301], [30_000, 3]]), pick(rng, &[DType::I32, DType::I64]));
        let ids = array_in(layout(rng, &dims, true), DType::I32, || Scalar::Int(rng.i64(0..37)));
        let values = array_in(layout(rng, &dims, true), dtype, || Scalar::Int(rng.i64(-99..99)));
        let mut expected = vec![5.0; 37];
        floats(&ids).into_iter().zip(floats(&values)).for_each(|(id, term)| expected[id as usize] += term);
        let out = [0, 1].map(|axis| Source { left: None, right: Some(axis) });
        for threads in [1, 2, 5, 0] {
            set_threads(threads);
            let mut table = array_in(layout(rng, &[37], false), dtype, || Scalar::Int(5));
            scatter_add(&mut table, 0, &ids, &values, &out).unwrap();
            assert_eq!(floats(&table), expected, "{threads} threads");
        }
    });
}

#[test]
fn the_positions_of_a_mask() {
    for_cases(30, |rng| {
        let (len, share) = (size(rng, 3000) * pick(rng, &[1, 97]), pick(rng, &[0.0, 0.01, 0.5, 1.0]));
        let mask = array_in(layout(rng, &[len], true), DType::Bool, || Scalar::Bool(rng.f64() < share));
        let expected = (0..).zip(floats(&mask)).filter(|&(_, flag)| flag == 1.0).map(|(at, _)| at);
        assert!(nonzero(&mask).unwrap().to_vec::<i64>().unwrap().into_iter().eq(expected));
    });
}

#[test]
fn a_bad_index_is_found_among_many() {
    for_cases(8, |rng| {
        let (mut ids, index) = (vec![2i64; 9000], pick(rng, &[-1, 3, i64::MIN, i64::MAX]));
        ids[rng.usize(..8999)] = index;
        ids[8999] = 7;
        let found = require_indices(&Array::from_vec(&[9000], ids).unwrap(), 3);
        assert_eq!(found, Err(Error::IndexOutOfRange { index, len: 3 }));
    });
}

#[test]
fn a_bad_index_is_named_and_changes_nothing() {
    let out = [Source { left: None, right: Some(0) }];
    for index in [-1, 3, i64::MAX] {
        let (mut table, ids) =
            (Array::iota(3, Place::Cpu).unwrap(), Array::from_slice(&[2], &[1, index]).unwrap());
        let error = Error::IndexOutOfRange { index, len: 3 };
        assert_eq!(gather(&table, 0, &ids, &out).unwrap_err(), error);
        assert_eq!(scatter_add(&mut table, 0, &ids, &ids, &out).unwrap_err(), error);
        assert_eq!(floats(&table), [0.0, 1.0, 2.0]);
    }
}
