//! Behaviour cloning: a network learns to do what the controller did.

use crate::Lab;
use crate::arm::{self, Env, Joint, Obs, Policy, Step};
use shapewise::prelude::*;
use shapewise_examples::plot::{self, Scale};
use shapewise_examples::{Result, progress};

axes! { #[independent] B, Round, Sample = Round * Step * Env }

type Samples<A> = Tensor![Sample, A];
type Driver<'a> = &'a dyn Fn(&Tensor![Env, Obs]) -> Tensor![Env, Joint];

/// The controller's observations and torques in some rollouts, as one list.
fn demonstrations(lab: &mut Lab, rounds: u64) -> (Samples<Obs>, Samples<Joint>) {
    let rollouts = (0..rounds).map(|_| arm::simulate(arm::controller, lab.device, &mut lab.rng));
    let (obs, torque): (Vec<_>, Vec<_>) = rollouts.map(|rollout| (rollout.obs, rollout.torque)).unzip();
    let parts = (Round, Step, Env);
    (stack(&obs, Round).merge(parts, Sample), stack(&torque, Round).merge(parts, Sample))
}

pub fn clone_controller(lab: &mut Lab) -> Result<Policy> {
    lab.heading("5. Cloning the controller")?;
    let ((obs, torque), (new_obs, new_torque)) =
        (demonstrations(lab, lab.steps.min(16)), demonstrations(lab, 1));
    let mut policy = Policy::new(lab.device, &mut lab.rng);
    let mut optimizer = optim::Adam::new(optim::Schedule::cosine(0.02, 0.0, lab.steps));
    let (mut metrics, bar) = (Metrics::new(), progress::bar(0, lab.steps));

    let epochs =
        std::iter::repeat_with(|| batches((&obs, &torque), Sample, B::of(64)).shuffled(&mut lab.rng));
    for (step, (obs, torque)) in (1..=lab.steps).zip(epochs.flatten()) {
        let loss = policy.forward(&obs).mse(&torque);
        optimizer.step(&mut policy, &loss.backward());

        metrics.set_step(step);
        metrics.log("training", &loss);
        if step % 50 == 1 || step == lab.steps {
            let loss = no_grad(|| policy.forward(&new_obs).mse(&new_torque));
            metrics.log("held out", &loss);
            bar.set_message(format!("held-out loss {:.4}", loss.item()));
        }
        bar.inc(1);
    }
    drop(bar);

    let (losses, path) = (metrics.values("held out"), lab.folder.join("loss.svg"));
    metrics.save_csv(path.with_extension("csv"))?;
    plot::save(&path, "Cloning the controller", "mean squared error", Scale::Log, &metrics)?;
    let (first, last, samples) = (losses[0], losses[losses.len() - 1], obs.len(Sample));
    writeln!(
        lab.out,
        "{} steps on {samples} samples take the held-out loss from {first:.3} to {last:.5}.",
        lab.steps
    )?;
    writeln!(
        lab.out,
        "The plot is {}. From new poses, the arms end this far from upright:\n",
        path.display()
    )?;

    let mut trial = |name: &str, drive: Driver| {
        let rollout = no_grad(|| arm::simulate(drive, lab.device, &mut seeded(1)));
        writeln!(lab.out, "  {name:16}{:.4} rad", rollout.final_error())
    };
    trial("no torque", &|obs| obs.new_zeros((Env, Joint)))?;
    trial("the controller", &arm::controller)?;
    trial("the clone", &|obs| policy.forward(obs))?;
    Ok(policy)
}
