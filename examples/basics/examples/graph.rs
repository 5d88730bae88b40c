//! Tells two communities apart from features that are too noisy alone. The network is in `src/recipes/graph.rs`.

use shapewise::prelude::*;
use shapewise_examples::options;
use shapewise_examples::recipes::graph::{Class, Classifier, Edge, Feature, Graph, Message, Node};

axes! { Pair }

fn main() {
    let (device, rng) = (options::device("graph"), &mut seeded(0));
    let (nodes, pairs, feature) = (Node::of(300), Pair::of(6000), Feature::of(4));
    tensor! {
        let labels = device.randint(nodes, 0..2, rng);
        let x: [Node, Feature] = device.randn([nodes, feature], rng) + 0.5 * labels.cast::<f32>();
        // Of random pairs, those within a community are linked, and a tenth of the others.
        let (from, to) = (device.randint(pairs, 0..300, rng), device.randint(pairs, 0..300, rng));
        let is_linked = (labels.take(Node, from) == labels.take(Node, to)) | (device.rand(pairs, rng) < 0.1);
        let graph = Graph { from: from.take_where(is_linked, Edge), to: to.take_where(is_linked, Edge) };
    }

    let mut model = Classifier::new(feature, Message::of(8), Class::of(2), rng);
    model.move_to(&device);
    let mut optimizer = optim::Adam::new(0.02);
    for step in 0..=100 {
        let logits = model.forward(&x, &graph);
        let loss = logits.cross_entropy(&labels, Class);
        if step % 25 == 0 {
            let right = tensor!((logits.argmax(Class) == labels).cast::<f32>().mean(Node)).item();
            println!("step {step:3}: loss {:.3}, {:.0}% of the nodes right", loss.item(), 100.0 * right);
        }
        optimizer.step(&mut model, &loss.backward());
    }
}
