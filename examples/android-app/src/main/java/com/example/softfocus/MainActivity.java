package com.example.softfocus;

import android.app.Activity;
import android.graphics.Bitmap;
import android.os.Bundle;
import android.widget.ImageView;
import androidx.renderscript.Allocation;
import androidx.renderscript.Element;
import androidx.renderscript.RenderScript;
import androidx.renderscript.ScriptIntrinsicBlur;

/** Paints with a script and blurs with an intrinsic. Nothing here knows of Lanewise. */
public class MainActivity extends Activity {
    private static final int SIZE = 256;

    @Override
    public void onCreate(Bundle state) {
        super.onCreate(state);
        ImageView view = new ImageView(this);
        view.setImageBitmap(softCheckers());
        setContentView(view);
    }

    private Bitmap softCheckers() {
        RenderScript rs = RenderScript.create(this);
        Bitmap picture = Bitmap.createBitmap(SIZE, SIZE, Bitmap.Config.ARGB_8888);
        Allocation soft = Allocation.createFromBitmap(rs, picture);
        Allocation sharp = Allocation.createTyped(rs, soft.getType());

        ScriptC_checkers checkers = new ScriptC_checkers(rs);
        checkers.set_side(SIZE / 4);
        checkers.forEach_paint(sharp);

        ScriptIntrinsicBlur blur = ScriptIntrinsicBlur.create(rs, Element.U8_4(rs));
        blur.setRadius(12);
        blur.setInput(sharp);
        blur.forEach(soft);

        soft.copyTo(picture);
        return picture;
    }
}
