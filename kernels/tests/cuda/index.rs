//! Gather and scatter.

use gpu_test::test;
use shapewise_kernels::{
    Array, DType, Error, Place, Result, Scalar, Source, deferring_checks, gather, require_indices,
    scatter_add, trusting_indices,
};

use crate::support::{Storage, agree, agree_exactly, array, events_of, indices, numbers, sample};

const fn source(left: Option<u8>, right: Option<u8>) -> Source {
    Source { left, right }
}

#[derive(Debug)]
struct Case {
    table: &'static [usize],
    axis: usize,
    ids: &'static [usize],
    out: &'static [Source],
    result: &'static [usize],
}

const EMBEDDING: &[Source] = &[source(None, Some(0)), source(None, Some(1)), source(Some(1), None)];
const FLAT: &[Source] = &[source(None, Some(0))];
const CASES: [Case; 6] = [
    Case { table: &[11, 20], axis: 0, ids: &[5, 9], out: EMBEDDING, result: &[5, 9, 20] },
    Case { table: &[4, 4], axis: 0, ids: &[4, 4], out: EMBEDDING, result: &[4, 4, 4] },
    // One element from each row.
    Case { table: &[6, 7], axis: 1, ids: &[6], out: &[source(Some(0), Some(0))], result: &[6] },
    // A matched, a new and an untouched axis, out of order.
    Case {
        table: &[3, 5, 2],
        axis: 1,
        ids: &[40, 3],
        out: &[source(Some(2), None), source(Some(0), Some(1)), source(None, Some(0))],
        result: &[2, 3, 40],
    },
    // Each index repeats more than a thousand times.
    Case { table: &[2], axis: 0, ids: &[2500], out: FLAT, result: &[2500] },
    Case { table: &[3, 4], axis: 0, ids: &[], out: &[source(Some(1), None)], result: &[4] },
];

fn variants(types: impl Iterator<Item = DType>) -> Vec<(DType, Storage, DType)> {
    let by_type = types.map(|dtype| (dtype, Storage::RowMajor, DType::I64));
    by_type.chain(Storage::ALL.map(|layout| (DType::F32, layout, DType::I32))).collect()
}

#[test]
fn gathering() {
    let gpu = gpu!();
    for (dtype, layout, id_type) in variants(DType::ALL.into_iter()) {
        for case in &CASES {
            agree_exactly(gpu, (case, dtype, layout), |place| {
                let ids = indices(case.ids, case.table[case.axis], id_type, place);
                gather(&layout.sample(case.table, dtype, place), case.axis, &ids, case.out)
            });
        }
    }
}

#[test]
fn scattering_adds_every_repeat() {
    let gpu = gpu!();
    for (dtype, layout, id_type) in variants(numbers()) {
        for case in &CASES {
            agree(gpu, (case, dtype, layout), |place| {
                let mut dest = Storage::Padded.sample(case.table, dtype, place);
                let ids = indices(case.ids, case.table[case.axis], id_type, place);
                scatter_add(&mut dest, case.axis, &ids, &layout.sample(case.result, dtype, place), case.out)?;
                Ok(dest)
            });
        }
    }
}

#[test]
fn broadcast_indices_are_read_in_place() {
    let gpu = gpu!();
    let ids = |place| {
        let row = indices(&[9], 11, DType::I64, place);
        row.view(row.layout().slice(0, 1, 4, 2).insert(0, 3))
    };
    agree_exactly(gpu, "gather", |place| {
        gather(&sample(&[11, 5], DType::F32, place), 0, &ids(place), EMBEDDING)
    });
    agree(gpu, "scatter", |place| {
        let mut dest = sample(&[11, 5], DType::F32, place);
        scatter_add(&mut dest, 0, &ids(place), &sample(&[3, 4, 5], DType::F32, place), EMBEDDING)
            .map(|()| dest)
    });
}

#[test]
fn the_first_bad_index_is_named_and_nothing_is_written() {
    let gpu = gpu!();
    for (ids, index) in [([0.0, 3.0, 9.0], 3), ([2.0, 1.0, -1.0], -1), ([4_294_967_296.0, 0.0, 0.0], 1 << 32)]
    {
        let (ids, error) = (array(&[3], &ids, DType::I64, gpu), Error::IndexOutOfRange { index, len: 3 });
        let [mut table, ones] =
            [7, 1].map(|value| Array::full(&[3], Scalar::Int(value), DType::F32, gpu).unwrap());
        assert_eq!(gather(&table, 0, &ids, FLAT).err(), Some(error.clone()));
        assert_eq!(scatter_add(&mut table, 0, &ids, &ones, FLAT), Err(error));
        assert_eq!(table.to_vec::<f32>().unwrap(), [7.0; 3]);
    }
}

fn deferred<R>(gpu: Place, run: impl FnOnce() -> Result<R>) -> R {
    deferring_checks(gpu, |index| index.to_string(), run).unwrap()
}

fn list(ids: &[i64], gpu: Place) -> Array {
    Array::from_slice(&[ids.len()], ids).unwrap().to(gpu).unwrap()
}

#[test]
fn a_deferred_check_names_the_first_bad_index_at_the_next_read() {
    let gpu = gpu!();
    for index in [3, -1, 1 << 22, (1 << 44) + 5, i64::MIN, i64::MAX] {
        // Later bad indices lie in other blocks, and are less in some of their bits.
        let mut ids = vec![1; 1000];
        (ids[300], ids[301], ids[999]) = (index, 4, 1 << 50);
        let (ids, failure) = (list(&ids, gpu), Err(Error::Deferred(index.to_string())));
        let mut table = list(&[5, 6, 7], gpu);

        let picked = deferred(gpu, || gather(&table, 0, &ids, FLAT));
        assert_eq!(picked.to_vec::<i64>().map(drop), failure);
        assert_eq!(picked.to_vec::<i64>().unwrap()[299..303], [6, 0, 0, 6]);

        deferred(gpu, || scatter_add(&mut table, 0, &ids, &picked, FLAT));
        deferred(gpu, || require_indices(&ids, 3));
        drop(ids);
        assert_eq!(gpu.synchronize(), failure);
        assert_eq!(table.to_vec::<i64>().unwrap(), [5, 6, 7]);
    }
}

#[test]
fn the_failure_of_a_scatter_follows_its_destination_to_another_thread() {
    let gpu = gpu!();
    let (mut table, ids) = (list(&[5, 6, 7], gpu), list(&[3], gpu));
    deferred(gpu, || scatter_add(&mut table, 0, &ids, &ids, FLAT));
    let read = std::thread::spawn(move || table.to_vec::<i64>()).join().unwrap();
    assert_eq!(read, Err(Error::Deferred("3".into())));
}

#[test]
fn trusted_indices_are_never_reported_and_never_followed_outside() {
    let gpu = gpu!();
    let (mut table, ids) = (list(&[5, 6, 7], gpu), list(&[2, 1 << 40], gpu));
    let picked = trusting_indices(gpu, || gather(&table, 0, &ids, FLAT)).unwrap();
    trusting_indices(gpu, || scatter_add(&mut table, 0, &ids, &ids, FLAT)).unwrap();
    assert_eq!([picked, table].map(|x| x.to_vec::<i64>().unwrap()), [vec![7, 0], vec![5, 6, 7]]);
    assert_eq!(require_indices(&ids, 3), Err(Error::IndexOutOfRange { index: 1 << 40, len: 3 }));
}

#[test]
fn a_failure_outlasts_more_checks_than_there_are_slots() {
    let gpu = gpu!();
    let (sound, bad) = (list(&[0], gpu), list(&[9], gpu));
    for bad_at in [0, 4200] {
        for at in 0..=4200 {
            deferred(gpu, || require_indices(if at == bad_at { &bad } else { &sound }, 1));
        }
        assert_eq!([gpu.synchronize(), gpu.synchronize()], [Err(Error::Deferred("9".into())), Ok(())]);
    }
}

#[test]
#[ignore = "needs the emulator's log"]
fn waits_are_shared_by_deferred_checks_and_the_read() {
    let gpu = gpu!();
    let ids = list(&[1, 0], gpu);
    let twice = || deferred(gpu, || gather(&gather(&ids, 0, &ids, FLAT)?, 0, &ids, FLAT)).to_vec::<i64>();
    let (picked, events) = events_of(twice);
    assert_eq!(picked.unwrap(), [1, 0]);
    assert_eq!(
        events,
        ["launch of gather in blocks: 1", "launch of gather in blocks: 1", "wait for a stream"]
    );
}
