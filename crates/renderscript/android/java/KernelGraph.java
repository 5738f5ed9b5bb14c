package lanewise.renderscript;

import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;

/** The kernels and connections of a {@link ScriptGroup.Builder}: what is allowed, and the order in which they run. */
final class KernelGraph {
    static final class Connection {
        final Type type;
        final Script.KernelID from;
        final Script.KernelID to;
        /** The variable that gets the output before {@code to} runs. Null if it is that kernel's input. */
        final Script.FieldID field;

        Connection(Type type, Script.KernelID from, Script.KernelID to, Script.FieldID field) {
            this.type = type;
            this.from = from;
            this.to = to;
            this.field = field;
        }
    }

    final List<Connection> connections = new ArrayList<>();

    private final List<Script.KernelID> kernels = new ArrayList<>();

    void add(Script.KernelID kernel) {
        if (!connections.isEmpty()) {
            throw new RSInvalidStateException("Kernels must be added before any connection");
        }
        if (!kernels.contains(kernel)) {
            kernels.add(kernel);
        }
    }

    /** The kernels of the variable's script, except the one that writes it. */
    List<Script.KernelID> readersOf(Script.FieldID field, Script.KernelID writer) {
        List<Script.KernelID> readers = new ArrayList<>();
        for (Script.KernelID kernel : kernels) {
            if (kernel.script == field.script && !kernel.equals(writer)) {
                readers.add(kernel);
            }
        }
        if (readers.isEmpty()) {
            throw new RSInvalidStateException("No other kernel of the variable's script is in the group");
        }
        return readers;
    }

    void connect(Connection connection) {
        if (!kernels.contains(connection.from) || !kernels.contains(connection.to)) {
            throw new RSInvalidStateException("Both kernels of a connection must be in the group");
        }
        if (connection.field == null && connection.to.inputCount == 0) {
            throw new RSIllegalArgumentException("The kernel " + connection.to.name + " has no input: connect to a variable");
        }
        connections.add(connection);
        if (sorted().size() < kernels.size()) {
            connections.remove(connection);
            throw new RSInvalidStateException("The connections form a cycle");
        }
    }

    List<Script.KernelID> ordered() {
        if (kernels.isEmpty() || !joinsAllScripts()) {
            throw new RSInvalidStateException("A group needs a kernel, and connections that join all its scripts");
        }
        return sorted();
    }

    /** Leaves out the kernels that wait for a cycle. */
    private List<Script.KernelID> sorted() {
        List<Script.KernelID> order = new ArrayList<>();
        for (List<Script.KernelID> left = new ArrayList<>(kernels); !left.isEmpty(); ) {
            List<Script.KernelID> ready = new ArrayList<>(left);
            for (Connection connection : connections) {
                if (left.contains(connection.from)) {
                    ready.remove(connection.to);
                }
            }
            if (ready.isEmpty()) {
                break;
            }
            order.addAll(ready);
            left.removeAll(ready);
        }
        return order;
    }

    private boolean joinsAllScripts() {
        Set<Script> reached = new HashSet<>();
        reached.add(kernels.get(0).script);
        for (int known = 0; known < reached.size(); ) {
            known = reached.size();
            for (Connection connection : connections) {
                if (reached.contains(connection.from.script) || reached.contains(connection.to.script)) {
                    reached.add(connection.from.script);
                    reached.add(connection.to.script);
                }
            }
        }
        for (Script.KernelID kernel : kernels) {
            if (!reached.contains(kernel.script)) {
                return false;
            }
        }
        return true;
    }
}
