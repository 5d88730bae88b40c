// The stand-in libcuda's graphs. Only chains are emulated, since any other shape would let kernels overlap.
#include <list>

#include "driver.h"

namespace {

struct Node {
  std::size_t position;
  // Null for a child graph.
  Function* function;
  std::vector<Work> work;
};

struct Graph {
  std::list<Node> nodes;
};

struct Executable {
  Context* context;
  std::vector<const Node*> origins;
  std::vector<Node> nodes;
};

// CUDA_KERNEL_NODE_PARAMS_v1.
struct KernelNode {
  Function* function;
  Index3 grid, block;
  unsigned dynamic_shared;
  void **pointers, **extra;

  Status into(Work& work) const { return prepare(work, function, grid, block, dynamic_shared, pointers, extra); }
};

Status append(Node** node, Graph* graph, Node* const* after, std::size_t count, Function* function, std::vector<Work> work) {
  if (graph->nodes.empty() ? count != 0 : count != 1 || *after != &graph->nodes.back())
    return report(INVALID_VALUE, "a node that does not wait for the one before it");
  return *node = &graph->nodes.emplace_back(Node{graph->nodes.size(), function, work}), SUCCESS;
}

}  // namespace

extern "C" {

Status cuGraphCreate(Graph** graph, unsigned) { return *graph = new Graph, SUCCESS; }
Status cuGraphDestroy(Graph* graph) { return delete graph, SUCCESS; }
Status cuGraphExecDestroy(Executable* executable) { return delete executable, SUCCESS; }

Status cuStreamBeginCapture_v2(Stream* stream, int) {
  return in_order(stream, [&] { return stream->captured.emplace(), SUCCESS; });
}

Status cuStreamEndCapture(Stream* stream, Graph** graph) {
  return on_stream(stream, [&] {
    if (!stream->captured) return report(INVALID_VALUE, "a stream that is not being captured");
    *graph = new Graph{{Node{0, nullptr, *stream->captured}}};
    return stream->captured.reset(), SUCCESS;
  });
}

Status cuGraphAddKernelNode(Node** node, Graph* graph, Node* const* after, std::size_t count, const KernelNode* kernel) {
  return in_context([&] {
    Work work;
    return kernel->into(work) ? INVALID_VALUE : append(node, graph, after, count, kernel->function, {work});
  });
}

Status cuGraphAddChildGraphNode(Node** node, Graph* graph, Node* const* after, std::size_t count, Graph* child) {
  std::vector<Work> work;
  for (const Node& part : child->nodes) work.insert(work.end(), part.work.begin(), part.work.end());
  return append(node, graph, after, count, nullptr, work);
}

Status cuGraphInstantiateWithFlags(Executable** executable, Graph* graph, unsigned long long) {
  return in_context([&] {
    *executable = new Executable{current, {}, {graph->nodes.begin(), graph->nodes.end()}};
    for (const Node& node : graph->nodes) (*executable)->origins.push_back(&node);
    return SUCCESS;
  });
}

Status cuGraphExecKernelNodeSetParams(Executable* executable, const Node* node, const KernelNode* kernel) {
  return in_context([&] {
    if (node->position >= executable->origins.size() || executable->origins[node->position] != node || !node->function)
      return report(INVALID_VALUE, "a node that is no kernel of this graph");
    return kernel->into(executable->nodes[node->position].work[0]);
  });
}

Status cuGraphLaunch(Executable* executable, Stream* stream) {
  return in_order(stream, [&] {
    if (executable->context != current) return report(INVALID_HANDLE, "a graph of another context");
    log_event("graph of nodes: " + std::to_string(executable->nodes.size()));
    for (const Node& node : executable->nodes)
      for (const Work& work : node.work)
        if ((current->fault = work())) return SUCCESS;
    return SUCCESS;
  });
}
}
