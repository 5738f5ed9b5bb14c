package lanewise.renderscript;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** Launches and calls that feed each other. They run one after another, and are not fused. */
public final class ScriptGroup extends BaseObj {
    /** A value that is known only when the group runs. */
    public static final class Future {
        private Object value;
        /** Set if it stands for a variable that its closure does not bind, and whose value only the script knows. */
        private Script.FieldID unknownVariable;

        private Future() {}
    }

    /** An argument of {@link #execute(Object...)}. */
    public static final class Input {
        private Object value;

        private Input() {}
    }

    /** Sets a variable before a kernel or an invokable runs. */
    public static final class Binding {
        private final Script.FieldID field;
        private final Object value;

        public Binding(Script.FieldID field, Object value) {
            this.field = field;
            this.value = value;
        }

        public Script.FieldID getField() {
            return field;
        }

        public Object getValue() {
            return value;
        }
    }

    /** One launch or call, with its arguments. */
    public static final class Closure extends BaseObj {
        private final Script.Action action;
        /** For a kernel, the last is its output. */
        private final Object[] arguments;
        private final List<Binding> bindings = new ArrayList<>();
        private final Future result = new Future();

        private Closure(RenderScript rs, Script.Action action, int argumentCount) {
            super(rs);
            this.action = action;
            arguments = new Object[argumentCount];
        }

        public Future getReturn() {
            return result;
        }

        /** What this closure binds the variable to. If it does not, the future serves only to bind that same variable. */
        public Future getGlobal(Script.FieldID field) {
            Future future = new Future();
            future.unknownVariable = field;
            for (Binding binding : bindings) {
                if (binding.field.equals(field)) {
                    future.unknownVariable = null;
                    future.value = binding.value;
                }
            }
            return future;
        }

        private void run() {
            for (Binding binding : bindings) {
                binding.field.set.apply(new Object[] {resolve(binding.value)});
            }
            Object[] values = new Object[arguments.length];
            for (int i = 0; i < values.length; i++) {
                values[i] = resolve(arguments[i]);
            }
            action.apply(values);
        }
    }

    /** Builds a group from closures, which run in the order in which they were added. */
    public static final class Builder2 {
        private final RenderScript rs;
        private final List<Closure> closures = new ArrayList<>();
        private final List<Input> inputs = new ArrayList<>();

        public Builder2(RenderScript rs) {
            this.rs = rs;
        }

        public Input addInput() {
            inputs.add(new Input());
            return inputs.get(inputs.size() - 1);
        }

        public Closure addKernel(Script.KernelID kernel, Type returnType, Object... argumentsAndBindings) {
            Closure closure = add(new Closure(rs, kernel.launch, kernel.inputCount + 1), kernel.inputCount, argumentsAndBindings);
            closure.result.value = kernel.hasOutput || returnType != null ? Allocation.createTyped(rs, returnType) : null;
            closure.arguments[kernel.inputCount] = closure.result;
            return closure;
        }

        public Closure addInvoke(Script.InvokeID invokable, Object... argumentsAndBindings) {
            return add(new Closure(rs, invokable.call, invokable.parameterCount), invokable.parameterCount, argumentsAndBindings);
        }

        private Closure add(Closure closure, int count, Object[] given) {
            for (int i = 0; i < Math.max(count, given.length); i++) {
                if (i >= given.length || given[i] instanceof Binding != i >= count) {
                    throw new RSIllegalArgumentException(count + " arguments must come first, and then only bindings");
                } else if (i < count) {
                    closure.arguments[i] = known(given[i]);
                } else if (!keepsItsValue((Binding) given[i])) {
                    closure.bindings.add(new Binding(((Binding) given[i]).field, known(((Binding) given[i]).value)));
                }
            }
            closures.add(closure);
            return closure;
        }

        private static boolean keepsItsValue(Binding binding) {
            return binding.value instanceof Future && binding.field.equals(((Future) binding.value).unknownVariable);
        }

        private static Object known(Object value) {
            if (value instanceof Future && ((Future) value).unknownVariable != null) {
                throw new RSIllegalArgumentException("getGlobal gave no value, as its closure does not bind that variable");
            }
            return value;
        }

        public ScriptGroup create(String name, Future... outputs) {
            if (name == null || !name.matches("[a-zA-Z0-9_-]{1,100}")) {
                throw new RSIllegalArgumentException("A group's name is 1 to 100 letters, digits, hyphens and underscores");
            }
            ScriptGroup group = new ScriptGroup(rs);
            group.closures.addAll(closures);
            group.inputs.addAll(inputs);
            for (Future output : outputs) {
                group.outputs.add((Future) known(output));
            }
            return group;
        }
    }

    /** Builds a group from kernels and connections, which must join all its scripts and form no cycle. */
    public static final class Builder {
        private final RenderScript rs;
        private final KernelGraph graph = new KernelGraph();

        public Builder(RenderScript rs) {
            this.rs = rs;
        }

        public Builder addKernel(Script.KernelID kernel) {
            graph.add(kernel);
            return this;
        }

        public Builder addConnection(Type type, Script.KernelID from, Script.KernelID to) {
            graph.connect(new KernelGraph.Connection(type, from, to, null));
            return this;
        }

        public Builder addConnection(Type type, Script.KernelID from, Script.FieldID to) {
            for (Script.KernelID kernel : graph.readersOf(to, from)) {
                graph.connect(new KernelGraph.Connection(type, from, kernel, to));
            }
            return this;
        }

        public ScriptGroup create() {
            ScriptGroup group = new ScriptGroup(rs);
            for (Script.KernelID kernel : graph.ordered()) {
                Closure closure = new Closure(rs, kernel.launch, kernel.inputCount + 1);
                group.closures.add(closure);
                group.openInputs.put(kernel, closure);
                group.openOutputs.put(kernel, closure);
            }
            Map<Script.KernelID, Closure> closures = new HashMap<>(group.openInputs);
            for (KernelGraph.Connection connection : graph.connections) {
                Object[] source = closures.get(connection.from).arguments;
                if (group.openOutputs.remove(connection.from) != null) {
                    source[connection.from.inputCount] = Allocation.createTyped(rs, connection.type);
                }
                Object passed = source[connection.from.inputCount];
                if (connection.field != null) {
                    closures.get(connection.to).bindings.add(new Binding(connection.field, passed));
                } else {
                    closures.get(connection.to).arguments[0] = passed;
                    group.openInputs.remove(connection.to);
                }
            }
            return group;
        }
    }

    private final List<Closure> closures = new ArrayList<>();
    private final List<Input> inputs = new ArrayList<>();
    private final List<Future> outputs = new ArrayList<>();
    /** The kernels whose input, or output, no connection serves. */
    private final Map<Script.KernelID, Closure> openInputs = new HashMap<>();
    private final Map<Script.KernelID, Closure> openOutputs = new HashMap<>();

    private ScriptGroup(RenderScript rs) {
        super(rs);
    }

    private static Object resolve(Object value) {
        return value instanceof Future ? resolve(((Future) value).value) : value instanceof Input ? ((Input) value).value : value;
    }

    private static Object[] argumentsOf(Map<Script.KernelID, Closure> open, Script.KernelID kernel) {
        if (!open.containsKey(kernel)) {
            throw new RSIllegalArgumentException("The kernel " + kernel.name + " is not in the group, or is connected there");
        }
        return open.get(kernel).arguments;
    }

    /** A kernel that takes no input ignores it. */
    public void setInput(Script.KernelID kernel, Allocation allocation) {
        Object[] arguments = argumentsOf(openInputs, kernel);
        if (kernel.inputCount > 0) {
            arguments[0] = allocation;
        }
    }

    public void setOutput(Script.KernelID kernel, Allocation allocation) {
        argumentsOf(openOutputs, kernel)[kernel.inputCount] = allocation;
    }

    public void execute() {
        execute(new Object[0]);
    }

    /** As on Android, values after those of the inputs are ignored. */
    public Object[] execute(Object... values) {
        if (values.length < inputs.size()) {
            throw new RSIllegalArgumentException("The group takes " + inputs.size() + " inputs, not " + values.length);
        }
        synchronized (Heap.LOCK) {
            validate();
            for (int i = 0; i < inputs.size(); i++) {
                if (values[i] instanceof Future || values[i] instanceof Input) {
                    throw new RSIllegalArgumentException("Input " + i + " of the group is no value yet");
                }
                inputs.get(i).value = values[i];
            }
            for (Closure closure : closures) {
                closure.run();
            }
            Object[] results = new Object[outputs.size()];
            for (int i = 0; i < results.length; i++) {
                results[i] = resolve(outputs.get(i));
            }
            return results;
        }
    }
}
