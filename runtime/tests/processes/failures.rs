//! Programs that must end their job with a message. `.ci/checks/mpi` runs each on several processes, and reads what it says.

use crate::*;
use shapewise::processes::{Group, World};

macro_rules! failures {
    ($($name:ident |$is_last:ident| $body:expr;)*) => {$(
        #[test]
        #[ignore = "it fails, on several processes"]
        fn $name() {
            device();
            let $is_last = World.rank() + 1 == World.size();
            let _ = $body;
        }
    )*};
}

fn rows(count: usize) -> Tensor![Shard<B>, T] {
    ones((B::of(2), T::of(count))).as_shard(B, World)
}

failures! {
    another_collective |is_last| if is_last { rows(2).sum_all() } else { rows(2).mean_all() };
    another_size |is_last| rows(2 + usize::from(is_last));
    another_batch |is_last| zeros(Shard::<B>::of(8 + usize::from(is_last)));
    another_seed |is_last| randn(Shard::<B>::of(8), &mut seeded(is_last.into()));
    another_gradient |is_last| {
        let weights = [ones(D).requires_grad(), ones(D).requires_grad()];
        let (x, w) = (ones((Shard::<B>::of(4), D)), if is_last { weights[1].detach() } else { weights[1].clone() });
        tensor!(x * weights[0] * w).sum_all().backward()
    };
    another_path |is_last| save_npy(format!("{is_last}.npy"), &rows(2)).unwrap();
    another_group |is_last| {
        // On a grid of two by two, each process then waits for one that is waiting in its other group.
        let x = ones((Batch::of(4), Hidden::of(4)));
        if is_last || World.rank() == 0 { x.sum(Batch::AXIS).sum_all() } else { x.sum(Hidden::AXIS).sum_all() }
    };
    one_leaves |is_last| (!is_last).then(|| rows(2));
    one_panics |is_last| if is_last { panic!("the last process gives up") } else { rows(2) };
    one_stalls |is_last| if is_last { loop { std::thread::park() } } else { rows(2) };
}
