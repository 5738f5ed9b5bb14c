package lanewise.renderscript;

import java.nio.IntBuffer;
import java.util.ArrayList;
import java.util.List;

/** What a script exports, by the slots with which the SDK's classes name it. The library's table has the numbers. */
final class Exports {
    /** A variable in the state, or a parameter among the arguments. */
    static final class Field {
        final int offset;
        final int bytes;

        Field(IntBuffer words) {
            offset = words.get();
            bytes = words.get();
        }
    }

    static final class Invokable {
        final Entry entry;
        final List<Field> parameters;

        Invokable(Entry entry, List<Field> parameters) {
            this.entry = entry;
            this.parameters = parameters;
        }

        int argumentBytes() {
            Field last = parameters.isEmpty() ? null : parameters.get(parameters.size() - 1);
            return last == null ? 0 : last.offset + last.bytes;
        }
    }

    static final class Reduction {
        final Kernel accumulate;
        final Entry finish;
        final int accumulatorBytes;
        final int resultBytes;

        Reduction(Kernel accumulate, Entry finish, int accumulatorBytes, int resultBytes) {
            this.accumulate = accumulate;
            this.finish = finish;
            this.accumulatorBytes = accumulatorBytes;
            this.resultBytes = resultBytes;
        }
    }

    /** Null if the script has none. */
    final Entry init;
    final List<Field> variables;
    final List<Invokable> invokables = new ArrayList<>();
    /** Null where a slot has no kernel. Only the sizes of their cells are known. */
    final List<Kernel> kernels = new ArrayList<>();
    final List<Reduction> reductions = new ArrayList<>();

    private final RenderScript rs;
    private final IntBuffer words;

    Exports(RenderScript rs, IntBuffer words, Entry[] entries) {
        this.rs = rs;
        this.words = words;
        init = words.get() == 0 ? null : entries[words.get()];
        variables = fields();
        for (int left = words.get(); left > 0; left--) {
            invokables.add(new Invokable(entries[words.get()], fields()));
        }
        for (int left = words.get(); left > 0; left--) {
            for (int slot = words.get(); kernels.size() < slot; ) {
                kernels.add(null);
            }
            kernels.add(new Kernel(name(), entries[words.get()], cells(), cells(), words.get() != 0));
        }
        for (int left = words.get(); left > 0; left--) {
            Kernel accumulate = new Kernel(name(), entries[words.get()], cells(), new Element[0], false);
            reductions.add(new Reduction(accumulate, entries[words.get()], words.get(), words.get()));
        }
    }

    /** {@code noun} is for the message. */
    static <T> T at(List<T> list, int slot, String noun) {
        if (slot < 0 || slot >= list.size() || list.get(slot) == null) {
            throw new RSIllegalArgumentException("The script has no " + noun + " in slot " + slot);
        }
        return list.get(slot);
    }

    private List<Field> fields() {
        List<Field> fields = new ArrayList<>();
        for (int left = words.get(); left > 0; left--) {
            fields.add(new Field(words));
        }
        return fields;
    }

    private String name() {
        int[] letters = new int[words.get()];
        words.get(letters);
        return new String(letters, 0, letters.length);
    }

    private Element[] cells() {
        Element[] cells = new Element[words.get()];
        for (int i = 0; i < cells.length; i++) {
            int bytes = words.get();
            cells[i] = bytes == 0 ? null : Element.opaque(rs, bytes);
        }
        return cells;
    }
}
