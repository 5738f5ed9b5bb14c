import android.content.Context;
import android.content.res.Resources;
import androidx.renderscript.*;
import java.util.Arrays;
import org.old.ScriptC_scale;
import org.wide.ScriptC_total;

/** An app with no script of its own. */
public class Client {
    private static Allocation ints(RenderScript rs, int... values) {
        Allocation allocation = Allocation.createSized(rs, Element.I32(rs), values.length);
        allocation.copyFrom(values);
        return allocation;
    }

    private static void show(Object allocation) {
        int[] values = new int[3];
        ((Allocation) allocation).copyTo(values);
        System.out.println(Arrays.toString(values));
    }

    public static void main(String[] arguments) {
        RenderScript rs = RenderScript.create(new Context());
        ScriptC_scale scale = new ScriptC_scale(rs, new Resources());
        Allocation table = ints(rs, 10, 20);
        scale.bind_table(table);
        table.destroy();
        scale.set_factor((short) 200);
        Allocation cells = ints(rs, 1, 2, 3);
        scale.invoke_mark(cells, 4);
        scale.forEach_scale(cells, cells);
        show(cells);

        ScriptGroup.Builder2 group = new ScriptGroup.Builder2(rs);
        group.addInvoke(scale.getInvokeID_mark(), cells, 5);
        ScriptGroup.Binding factor = new ScriptGroup.Binding(scale.getFieldID_factor(), 1);
        show(group.create("group", group.addKernel(scale.getKernelID_scale(), cells.getType(), cells, factor).getReturn()).execute(0)[0]);

        lanewise.renderscript.RenderScript other = lanewise.renderscript.RenderScript.create(new Context());
        lanewise.renderscript.Allocation many = lanewise.renderscript.Allocation.createSized(other, lanewise.renderscript.Element.I32(other), 999);
        ScriptC_total total = new ScriptC_total(other);
        total.invoke_put(0, many, 30);
        total.invoke_put(998, many, 12);
        System.out.println(total.reduce_total(many) + " " + total.objectBytes());
    }
}
