//! What only run time can tell: each message names the operation, the axis and the shapes.

use crate::panic_message;
use shapewise::ErrorKind;
use shapewise::prelude::*;

axes! { B, T, S, H, Dh, D = H * Dh, Both = T + S, F = 2 }

#[track_caller]
fn refused<R>(want: &str, f: impl FnOnce() -> R) {
    let message = panic_message(f);
    assert!(message.starts_with(want), "{message}");
}

#[test]
fn a_size_clash_names_the_axis_and_both_shapes() {
    let (x, one, three) = (ones((B::of(4), F)), ones(B::of(1)), ones((B::of(3), F)));
    refused("`+`: axis `B` has size 4 in [B=4, F=2], but 1 in [B=1]", || tensor!(x + one));
    refused("`-`: axis `B` has size 4 in [B=4, F=2], but 3 in [B=3, F=2]", || &x - &three);
    refused("`dot`: axis `B` has size 4 in [B=4, F=2], but 1 in [B=1]", || tensor!(x.dot(one, B)));
    refused("`if_else`: axis `B` has size 4", || tensor!((x > 0.0).if_else(x, three)));
    refused("`take`: axis `B` has size 4 in [B=4, F=2], but 3 in [B=3]", || {
        tensor!(x.take(F, index(B::of(3))))
    });
    refused("`*=`: axis `B` has size 4", || {
        let mut y = x.clone();
        tensor!(y *= one)
    });
    refused("`assign`: axis `B` has size 4", || x.clone().assign(&three));
    let (a, b) = (ones((B::of(2), T::of(1))), ones((T::of(5), B::of(3))));
    refused("`concat`: axis `B` has size 2 in [B=2, T=1], but 3 in [T=5, B=3]", || a.concat(&b, T));
}

#[test]
fn positions_must_lie_on_their_axis() {
    let x = arange((T::of(3), F));
    refused("`select`: index 3 is past the end of axis `T` in [T=3, F=2]", || x.select(T, 3));
    refused("`slice`: the range 2..5 does not lie on axis `T` in [T=3, F=2]", || x.slice(T, 2..5));
    refused("`slice`: the range 0..18446744073709551616", || x.slice(T, ..=usize::MAX));
    refused("`take`: index -1 does not lie on axis `T` in [T=3, F=2]", || {
        tensor!(x.take(T, [B; i64] = [0, -1]))
    });
    refused("`max`: axis `T` is empty in [T=0, F=2]", || x.slice(T, ..0).max(T));
    refused("`argmin`: axis `T` is empty", || x.slice(T, ..0).argmin(T));
}

#[test]
fn a_name_keeps_its_size() {
    let x = arange((T::of(3), S::of(2)));
    refused("`F::of(3)`: axis `F` is declared with size 2", || F::of(3));
    refused("`rename`: axis `F` has size 2, but from [T=3, S=2] it would get 3", || x.rename(T, F));
    refused("`slice_as`: axis `F` has size 2", || x.slice_as(T, ..1, F));
    refused("`swap`: axes `T` and `S` differ in size in [T=3, S=2]", || x.swap(T, S));
    refused("`sum`: axis `T` was given with size 4, but the tensor is [T=3, S=2]", || x.sum(T::of(4)));
    refused("`split`: axis `D` in [D=7] does not divide into [H=2, Dh]", || {
        zeros(D::of(7)).split(D, (H::of(2), Dh))
    });
    refused("`split`: the sizes of [H, Dh] cannot be inferred", || zeros(D::of(6)).split(D, (H, Dh)));
    refused("`split`: the sizes of [H=0, Dh] cannot", || zeros(D::of(0)).split(D, (H::of(0), Dh)));
    refused("`part`: run-time parts leave it open", || zeros(Both::of(5)).part(Both, S));
    refused("`part`: the parts of `Both`, with [S=6], do not add up", || {
        zeros(Both::of(5)).part(Both, S::of(6))
    });
    refused("`lift`: the function was given `Rest` with size 3", || x.lift(S, |rows| rows.slice(Rest, 1..)));
    fn generic<N: Axis>() -> Tensor![N] {
        tensor!([N] = [1.0])
    }
    refused("`[..] =`: the literal is [F=1]", generic::<F>);
}

#[test]
fn impossible_sizes_are_refused() {
    let huge = (B::of(usize::MAX), T::of(3));
    refused("`zeros`: the tensor is too large", || zeros(huge));
    refused("`expand`: the tensor is too large", || ones(F).expand(huge));
    refused("`ones`: out of memory", || ones(B::of(1 << 58)));
    assert_eq!(Tensor::from_vec(huge, vec![0.0f32]).unwrap_err().kind(), ErrorKind::Memory);
    let short = Tensor::from_vec((B::of(3), F), vec![0.0f32; 5]).unwrap_err();
    assert_eq!(short.to_string(), "a tensor of shape [B=3, F=2] has 6 elements, but 5 were given");
}

#[test]
fn a_failed_write_changes_nothing() {
    let mut x = tensor!([T; i32] = [4, 6]);
    refused("`/=`: integer division by zero", || tensor!(x /= ([T; i32] = [2, 0])));
    assert_eq!(x.to_vec(), [4, 6]);
}

/// The location is read from the output of a child process, since a panic hook would disturb the other tests.
#[test]
fn a_panic_points_at_the_line_of_the_operation() {
    let line = line!() + 5;
    if std::env::var_os("SHAPEWISE_CLASH").is_some() {
        let (one, four) = (ones(B::of(1)), ones(B::of(4)));
        tensor! {
            let fine = one * 2.0;
            let _ = (fine + four).relu();
        }
    }
    let child = std::process::Command::new(std::env::current_exe().unwrap())
        .args(["--nocapture", "a_panic_points_at_the_line"])
        .env("SHAPEWISE_CLASH", "1")
        .output()
        .unwrap();
    let stderr = String::from_utf8_lossy(&child.stderr);
    assert!(stderr.contains(&format!("run_time_errors.rs:{line}:")), "{stderr}");
}
