package lanewise.renderscript;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** Launches and calls that feed each other. They run one after another, and are not fused. */
public final class ScriptGroup {
    /** A value that is known only when the group runs. */
    public static final class Future {
        private Object value;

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
    public static final class Closure {
        private final Script.Action action;
        /** For a kernel, the last is its output. */
        private final Object[] arguments;
        private final List<Binding> bindings = new ArrayList<>();
        private final Future result = new Future();

        private Closure(Script.Action action, int argumentCount) {
            this.action = action;
            arguments = new Object[argumentCount];
        }

        public Future getReturn() {
            return result;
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
        private final ScriptGroup group = new ScriptGroup();

        public Builder2(RenderScript rs) {
            this.rs = rs;
        }

        public Input addInput() {
            group.inputs.add(new Input());
            return group.inputs.get(group.inputs.size() - 1);
        }

        public Closure addKernel(Script.KernelID kernel, Type returnType, Object... argumentsAndBindings) {
            Closure closure = add(new Closure(kernel.launch, kernel.inputCount + 1), kernel.inputCount, argumentsAndBindings);
            closure.result.value = kernel.hasOutput ? Allocation.createTyped(rs, returnType) : null;
            closure.arguments[kernel.inputCount] = closure.result;
            return closure;
        }

        public Closure addInvoke(Script.InvokeID invokable, Object... argumentsAndBindings) {
            return add(new Closure(invokable.call, invokable.parameterCount), invokable.parameterCount, argumentsAndBindings);
        }

        private Closure add(Closure closure, int count, Object[] given) {
            for (int i = 0; i < Math.max(count, given.length); i++) {
                if (i >= given.length || given[i] instanceof Binding != i >= count) {
                    throw new RSIllegalArgumentException(count + " arguments must come first, and then only bindings");
                } else if (i < count) {
                    closure.arguments[i] = given[i];
                } else {
                    closure.bindings.add((Binding) given[i]);
                }
            }
            group.closures.add(closure);
            return closure;
        }

        public ScriptGroup create(String name, Future... outputs) {
            group.outputs.addAll(Arrays.asList(outputs));
            return group;
        }
    }

    /** Builds a group from kernels and connections, which must form no cycle. */
    public static final class Builder {
        private final RenderScript rs;
        private final ScriptGroup group = new ScriptGroup();
        private final List<Script.KernelID> kernels = new ArrayList<>();
        /** Pairs of a kernel and one that must run after it. */
        private final List<List<Script.KernelID>> edges = new ArrayList<>();

        public Builder(RenderScript rs) {
            this.rs = rs;
        }

        public Builder addKernel(Script.KernelID kernel) {
            if (!kernels.contains(kernel)) {
                kernels.add(kernel);
                group.byKernel.put(kernel, new Closure(kernel.launch, kernel.inputCount + 1));
            }
            return this;
        }

        private Object outputOf(Script.KernelID kernel, Type type) {
            Closure closure = group.closureOf(kernel);
            closure.result.value = closure.result.value == null ? Allocation.createTyped(rs, type) : closure.result.value;
            closure.arguments[kernel.inputCount] = closure.result;
            return closure.result;
        }

        public Builder addConnection(Type type, Script.KernelID from, Script.KernelID to) {
            group.inputsOf(to)[0] = outputOf(from, type);
            edges.add(Arrays.asList(from, to));
            return this;
        }

        public Builder addConnection(Type type, Script.KernelID from, Script.FieldID to) {
            for (Script.KernelID kernel : kernels) {
                if (kernel.script == to.script && !kernel.equals(from)) {
                    group.closureOf(kernel).bindings.add(new Binding(to, outputOf(from, type)));
                    edges.add(Arrays.asList(from, kernel));
                }
            }
            return this;
        }

        public ScriptGroup create() {
            for (List<Script.KernelID> left = new ArrayList<>(kernels); !left.isEmpty(); ) {
                List<Script.KernelID> ready = new ArrayList<>(left);
                for (List<Script.KernelID> edge : edges) {
                    ready.remove(left.contains(edge.get(0)) ? edge.get(1) : null);
                }
                if (ready.isEmpty()) {
                    throw new RSInvalidStateException("The connections form a cycle");
                }
                left.remove(ready.get(0));
                group.closures.add(group.closureOf(ready.get(0)));
            }
            return group;
        }
    }

    private final List<Closure> closures = new ArrayList<>();
    private final List<Input> inputs = new ArrayList<>();
    private final List<Future> outputs = new ArrayList<>();
    private final Map<Script.KernelID, Closure> byKernel = new HashMap<>();
    private boolean isDestroyed;

    private ScriptGroup() {}

    private static Object resolve(Object value) {
        return value instanceof Future ? ((Future) value).value : value instanceof Input ? ((Input) value).value : value;
    }

    private Closure closureOf(Script.KernelID kernel) {
        if (!byKernel.containsKey(kernel)) {
            throw new RSIllegalArgumentException("The kernel " + kernel.name + " is not in the group");
        }
        return byKernel.get(kernel);
    }

    private Object[] inputsOf(Script.KernelID kernel) {
        if (kernel.inputCount == 0) {
            throw new RSIllegalArgumentException("The kernel " + kernel.name + " has no input");
        }
        return closureOf(kernel).arguments;
    }

    public void setInput(Script.KernelID kernel, Allocation allocation) {
        inputsOf(kernel)[0] = allocation;
    }

    public void setOutput(Script.KernelID kernel, Allocation allocation) {
        closureOf(kernel).arguments[kernel.inputCount] = allocation;
    }

    public void execute() {
        execute(new Object[0]);
    }

    public Object[] execute(Object... values) {
        if (isDestroyed) {
            throw new RSInvalidStateException("This ScriptGroup was destroyed");
        }
        if (values.length != inputs.size()) {
            throw new RSIllegalArgumentException("The group takes " + inputs.size() + " inputs, not " + values.length);
        }
        synchronized (Heap.LOCK) {
            for (int i = 0; i < values.length; i++) {
                inputs.get(i).value = values[i];
            }
            for (Closure closure : closures) {
                closure.run();
            }
        }
        Object[] results = new Object[outputs.size()];
        for (int i = 0; i < results.length; i++) {
            results[i] = outputs.get(i).value;
        }
        return results;
    }

    public void destroy() {
        isDestroyed = true;
    }
}
