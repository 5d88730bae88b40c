//! Transfers, memory, the kernel cache, and what happens when something is missing.
//!
//! An ignored test needs a process to itself, and `kernels/emulator/test` gives it one.

use std::path::PathBuf;
use std::{env, fs, thread};

use gpu_test::test;
use shapewise_kernels::{Array, Binary, DType, Error, Instr, Place, Scalar, map, map_into, matmul};

use crate::programs::{binary, of_two_inputs};
use crate::support::{Storage, agree_exactly, array, events_of, gpu, sample};

#[test]
fn transfers_keep_every_type_and_layout() {
    let gpu = gpu!();
    for (dtype, layout) in DType::ALL.into_iter().flat_map(|dtype| Storage::ALL.map(|layout| (dtype, layout)))
    {
        // The last is too large to travel as a kernel's argument.
        for dims in [[3, 5], [0, 2], [3, 1400]] {
            let x = layout.sample(&dims, dtype, Place::Cpu);
            agree_exactly(gpu, (dtype, layout, dims), |place| x.to(place));
            agree_exactly(gpu, (dtype, layout, dims, "staged"), |place| x.staged_for(place)?.to(place));
        }
    }
}

#[test]
fn transfers_keep_every_byte_on_both_sides_of_each_limit() {
    let gpu = gpu!();
    for len in [1, 9, 3999, 4000, 4001, 1 << 20, (1 << 20) + 1] {
        let bytes: Vec<u8> = (0..len).map(|at| (at % 251) as u8).collect();
        let uploaded = Array::from_slice(&[len], &bytes).unwrap().to(gpu).unwrap();
        assert!(uploaded.to_vec::<u8>().unwrap() == bytes, "{len} bytes");
    }
}

#[test]
#[ignore = "needs the emulator's log"]
fn waits_are_none_for_an_upload_and_one_for_a_read() {
    let gpu = gpu!();
    for (len, expected) in [(500, &["launch of deposit in blocks: 16"][..]), (501, &[]), (1 << 17, &[])] {
        let (uploaded, events) = events_of(|| Array::iota(len, Place::Cpu)?.to(gpu));
        assert_eq!(events, expected);
        assert_eq!(events_of(|| uploaded.unwrap().to_vec::<i64>().unwrap()).1, ["wait for a stream"]);
    }
}

#[test]
fn an_upload_in_flight_survives_a_write_to_its_source_and_its_drop() {
    let gpu = gpu!();
    let upload = |value: f32| {
        let mut source = Array::from_vec(&[2000], vec![value; 2000]).unwrap().staged_for(gpu).unwrap();
        assert!(source.is_page_locked());
        let uploaded = source.to(gpu).unwrap();
        let (region, program) = (*source.layout(), binary(Binary::Sub, Instr::Dest, Instr::Dest, DType::F32));
        assert!(matches!(map_into(&mut source, &region, &program, &[]), Ok(()) | Err(Error::Shared)));
        (uploaded, value)
    };
    let uploads: Vec<_> = (1..40u8).map(f32::from).map(upload).collect();
    for (uploaded, value) in uploads {
        assert_eq!(uploaded.to_vec::<f32>().unwrap(), [value; 2000]);
    }
}

#[test]
#[ignore = "needs two GPUs"]
fn two_gpus_exchange_arrays_and_never_mix_them() {
    let [first, second] = [0, 1].map(gpu);
    let x = sample(&[6, 6], DType::F32, Place::Cpu);
    let here = x.staged_for(first).unwrap().to(first).unwrap();
    let there = here.to(second).unwrap();
    agree_exactly(
        second,
        "product",
        |place| if place == second { matmul(&there, &there) } else { matmul(&x, &x) },
    );
    let add =
        |inputs: [Array; 2], place| map(&of_two_inputs(Binary::Add, DType::F32), &inputs, &[6, 6], place);
    for gpu in [first, second] {
        agree_exactly(gpu, "sum", |place| add([here.to(place)?, there.to(place)?], place));
    }
    assert_eq!(add([here, there], first).err(), Some(Error::Places(first, second)));
}

#[test]
#[ignore = "needs the emulator's log"]
fn peers_get_access_once_where_they_can_and_copy_either_way() {
    let (first, second) = (gpu!(), Place::Cuda(1));
    let x = array(&[3], &[1.0, 2.0, 3.0], DType::F32, first);
    let (back, events) = events_of(|| x.to(second)?.to(first)?.to(second));
    assert_eq!(back.unwrap().to_vec::<f32>().unwrap(), [1.0, 2.0, 3.0]);
    let expected = match env::var_os("EMULATOR_NO_PEER_ACCESS") {
        Some(_) => vec!["copy through the host"; 3],
        None => [["grant of peer access"; 2].as_slice(), &["copy between peers"; 3]].concat(),
    };
    assert_eq!(events, expected);
}

#[test]
fn any_thread_may_use_an_array() {
    let gpu = gpu!();
    let a = array(&[1, 2], &[1.0, 2.0], DType::F32, gpu);
    let b = array(&[2, 1], &[3.0, 4.0], DType::F32, gpu);
    let threads = [(); 4].map(|()| {
        let (a, b) = (a.clone(), b.clone());
        thread::spawn(move || matmul(&a, &b).unwrap())
    });
    for thread in threads {
        assert_eq!(thread.join().unwrap().to_vec::<f32>().unwrap(), [11.0]);
    }
}

#[test]
fn a_bad_ordinal_is_an_error() {
    gpu!();
    let message = Array::iota(3, Place::Cuda(99)).unwrap_err().to_string();
    assert!(
        message.contains(&format!("no cuda:99: this machine has {} GPU", Place::cuda_count())),
        "{message}"
    );
}

#[test]
fn a_failed_allocation_is_an_error_and_the_device_goes_on() {
    let place = gpu!();
    let huge = Array::full(&[1 << 42], Scalar::Int(0), DType::F32, place);
    assert_eq!(huge.err(), Some(Error::OutOfMemory { bytes: 1 << 44, place }));
    assert_eq!(Array::iota(3, place).unwrap().to_vec::<i64>().unwrap(), [0, 1, 2]);
}

#[test]
#[ignore = "needs a GPU to itself"]
fn alone_memory_in_use_follows_the_arrays() {
    let gpu = gpu!();
    let x = Array::iota(1000, gpu).unwrap();
    let view = x.view(x.layout().slice(0, 0, 10, 1));
    drop(x);
    assert_eq!(gpu.live_bytes(), 8000);
    drop(view);
    assert_eq!(gpu.live_bytes(), 0);
}

#[test]
#[ignore = "needs a GPU to itself"]
fn alone_tf32_is_used_only_on_request() {
    let gpu = gpu!();
    // TF32 keeps 10 bits after the point.
    let x = array(&[256, 256], &vec![1.0 + 1.0 / 8192.0; 1 << 16], DType::F32, gpu);
    let ones = Array::full(&[256, 256], Scalar::Int(1), DType::F32, gpu).unwrap();
    let product = || matmul(&x, &ones).unwrap().scalar().unwrap();
    assert_eq!(product(), Scalar::Float(256.031_25));
    gpu.set_tf32(true);
    assert_eq!(product(), Scalar::Float(256.0));
    gpu.set_tf32(false);
}

#[test]
#[ignore = "needs a GPU of 1 MiB, with reuse on"]
fn tiny_gpu_reuses_freed_blocks_and_gives_them_up_when_full() {
    let gpu = gpu!();
    let filled = |kib: usize, value| Array::full(&[kib << 10], Scalar::Int(value), DType::U8, gpu);
    let kept = filled(100, 0).unwrap();
    // No two of these fit at once.
    for kib in [600, 600, 601, 602] {
        assert_eq!(filled(kib, 0).unwrap().scalar(), Ok(Scalar::Int(0)));
    }
    drop(filled(100, 0));
    let reused = filled(100, 7).unwrap();
    assert_eq!([kept.scalar(), reused.scalar()], [0, 7].map(|value| Ok(Scalar::Int(value))));
    assert_eq!(gpu.live_bytes(), 200 << 10);
    assert_eq!(filled(900, 0).err(), Some(Error::OutOfMemory { bytes: 900 << 10, place: gpu }));
}

#[test]
#[ignore = "needs a GPU of 1 MiB, with reuse on"]
fn tiny_gpu_gives_up_freed_blocks_to_load_a_kernel_and_to_start_cublas() {
    let gpu = gpu!();
    let x = array(&[1, 1], &[3.0], DType::F32, gpu);
    let fill_and_free = || drop(Array::full(&[1000 << 10], Scalar::Int(0), DType::U8, gpu).unwrap());
    fill_and_free();
    assert_eq!(Array::iota(3, gpu).unwrap().to_vec::<i64>().unwrap(), [0, 1, 2]);
    fill_and_free();
    assert_eq!(matmul(&x, &x).unwrap().scalar(), Ok(Scalar::Float(9.0)));
}

#[test]
#[ignore = "needs two GPUs and an empty SHAPEWISE_CACHE_DIR"]
fn cache_compiles_each_program_once_and_rebuilds_a_damaged_file() {
    let gpu = gpu!();
    let files = || -> Vec<PathBuf> {
        let folder = fs::read_dir(env::var("SHAPEWISE_CACHE_DIR").unwrap()).unwrap();
        folder.map(|entry| entry.unwrap().path()).collect()
    };
    let apply = |op, place, len, constant| {
        let program = binary(op, Instr::Input(0), Instr::Const(Scalar::Float(constant)), DType::F32);
        agree_exactly(place, op, |place| map(&program, &[sample(&[len], DType::F32, place)], &[len], place));
    };
    // A small upload is a kernel too.
    sample(&[1], DType::F32, gpu);
    let upload = files().remove(0);
    let files = || files().into_iter().filter(|path| *path != upload).collect::<Vec<_>>();
    apply(Binary::Add, gpu, 5, 1.0);
    apply(Binary::Add, gpu, 1000, 2.0);
    assert_eq!(files().len(), 1, "a new size or constant compiled a new kernel");

    // The second GPU has nothing in memory, so it goes to the files.
    let sound = files().remove(0);
    let written = fs::metadata(&sound).unwrap().modified().unwrap();
    apply(Binary::Add, Place::Cuda(1), 5, 1.0);
    assert_eq!(fs::metadata(&sound).unwrap().modified().unwrap(), written);

    let whole = fs::read(&sound).unwrap();
    for op in [Binary::Sub, Binary::Mul, Binary::Div, Binary::Max] {
        let known = files();
        apply(op, gpu, 5, 2.0);
        let path = files().into_iter().find(|path| !known.contains(path)).unwrap();
        let mut damaged = fs::read(&path).unwrap();
        let middle = damaged.len() / 2;
        match op {
            Binary::Sub => damaged.truncate(middle),
            Binary::Mul => damaged[middle] ^= 1,
            Binary::Div => damaged.clear(),
            _ => damaged.clone_from(&whole),
        }
        fs::write(&path, &damaged).unwrap();
        apply(op, Place::Cuda(1), 5, 2.0);
        assert_ne!(fs::read(&path).unwrap(), damaged, "{op:?}");
    }
}

#[test]
#[ignore = "needs a machine that lacks what SHAPEWISE_TEST_MISSING names"]
fn missing_parts_are_named() {
    let missing = env::var("SHAPEWISE_TEST_MISSING").unwrap();
    let moved = sample(&[3], DType::F32, Place::Cpu).to(Place::Cuda(0));
    for error in [Place::Cuda(0).check().unwrap_err(), moved.unwrap_err()] {
        assert!(error.to_string().contains(&missing), "{error}");
    }
    // A GPU that NVRTC does not know is still counted.
    assert_eq!(Place::cuda_count() > 0, missing.contains("sm_"));
}

#[test]
#[ignore = "needs the libraries whose folders SHAPEWISE_TEST_NVRTC and SHAPEWISE_TEST_CUBLAS name"]
fn chosen_libraries_suit_the_driver_and_the_gpu() {
    Place::Cuda(0).check().unwrap();
    let loaded = fs::read_to_string("/proc/self/maps").unwrap();
    for (variable, names) in [("NVRTC", ["nvrtc", "nvrtc-builtins"]), ("CUBLAS", ["cublas", "cublasLt"])] {
        let folder = env::var(format!("SHAPEWISE_TEST_{variable}")).unwrap();
        for name in names {
            assert!(
                loaded.contains(&format!("{folder}/lib{name}.so")),
                "no {name} of {folder} in:\n{loaded}"
            );
        }
    }
}

#[cfg(feature = "cuda")]
#[test]
#[ignore = "needs NVRTC"]
fn real_nvrtc_compiles_from_wherever_it_was_found() {
    let kernel = shapewise_kernels::cuda::Kernel::fixed().next().unwrap();
    assert!(kernel.compile(90).unwrap().starts_with(b"\x7fELF"));
}
