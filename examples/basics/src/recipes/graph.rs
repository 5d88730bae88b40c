//! Message passing on a graph: each node is classified by its own features, and by what its neighbours send it.

use shapewise::prelude::*;

axes! {
    /// The nodes of the graph.
    pub Node,
    /// Its directed edges.
    pub Edge,
    /// What is known of a node.
    pub Feature,
    /// The numbers of a message.
    pub Message,
    /// The classes of nodes.
    pub Class,
}

/// The edges of a graph, as positions on [`Node`]. A node may have none.
#[derive(Clone, Debug)]
pub struct Graph {
    /// Where each edge starts.
    pub from: Tensor![Edge; i64],
    /// Where it ends.
    pub to: Tensor![Edge; i64],
}

/// One round of messages, which each node combines in three ways.
#[derive(Clone, Debug, Module)]
pub struct Classifier {
    send: nn::Linear<Feature, Message>,
    own: nn::Linear<Feature, Class>,
    sum: nn::Linear<Message, Class>,
    mean: nn::Linear<Message, Class>,
    max: nn::Linear<Message, Class>,
}

impl Classifier {
    /// A classifier with random weights.
    pub fn new(
        feature: Extent<Feature>,
        message: Extent<Message>,
        class: Extent<Class>,
        rng: &mut Rng,
    ) -> Self {
        Self {
            send: nn::Linear::new(feature, message, rng),
            own: nn::Linear::new(feature, class, rng),
            sum: nn::Linear::new(message, class, rng),
            mean: nn::Linear::new(message, class, rng),
            max: nn::Linear::new(message, class, rng),
        }
    }

    // ANCHOR: forward
    /// The logits of each node. A node with no incoming edge gets zeros as its messages.
    pub fn forward(&self, x: &Tensor![Node, Feature], graph: &Graph) -> Tensor![Node, Class] {
        tensor! {
            let gaps: [Edge, Feature] = x.take(Node, graph.from) - x.take(Node, graph.to);
            let messages: [Edge, Message] = self.send.forward(&gaps).tanh();
            let silence = x.new_zeros([x.axis(Node), messages.axis(Message)]);
            let heard = |by: ScatterBy| silence.scatter_reduce(Node, graph.to, messages, by.exclude_self());
            self.own.forward(x)
                + self.sum.forward(&heard(ScatterBy::sum()))
                + self.mean.forward(&heard(ScatterBy::mean()))
                + self.max.forward(&heard(ScatterBy::max()))
        }
    }
    // ANCHOR_END: forward
}
